.PHONY: test-browser
test-browser: ## Drive the browser tool in the Chromium on PATH
	go test -count=1 -tags outside ./tools/web
	go test -count=1 -tags outside -run Screenshot ./harness
