.PHONY: test-api test-web lint-web bench-server bench-inspector screenshots

test-api: .tools/api/bin/schemathesis ## Run schemathesis against the HTTP API
	PATH="$(CURDIR)/.tools/api/bin:$$PATH" go test -count=1 -tags outside -run Schemathesis ./internal/frontend/server

.tools/api/bin/schemathesis:
	python3 -m venv .tools/api && .tools/api/bin/pip install --quiet schemathesis==4.32.5

test-web: ## Drive the web page in the Chromium on PATH
	go test -count=1 -timeout 25m -parallel 4 -tags outside -skip Firefox ./internal/frontend/web

screenshots: ## Photograph each view of the web page into .tools/screenshots, and two for the docs
	go test -count=1 -tags outside -run 'Views|Changes' ./internal/frontend/web -screenshots "$(CURDIR)/.tools/screenshots"
	cp .tools/screenshots/inspector-light.png docs/inspector.png
	cp .tools/screenshots/changes-light.png docs/changes.png

lint-web: ## Run eslint on all the JavaScript, and tsc on the web page (needs npm)
	cd internal/frontend/web/_lint && npm install --silent --no-audit --no-fund --no-package-lock && npm run --silent lint

bench-inspector: ## Inspect and export a session of 5,000 steps (needs chromium)
	go test -tags outside -run '^$$' -bench ALongSession -benchtime 1x -v ./internal/frontend/web

bench-server: ## Hold 1,000 sessions at once, then 100 with sandboxes
	go test -run '^$$' -bench ThousandSessions -benchtime 1x ./internal/frontend/server
	go test -run '^$$' -bench HundredSandboxes -benchtime 1x ./internal/frontend/server
