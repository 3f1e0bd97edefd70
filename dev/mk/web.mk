.PHONY: test-browser test-firefox markdown-it
test-browser: ## Drive the browser tool in the Chromium on PATH
	go test -count=1 -tags outside ./tools/web
	go test -count=1 -tags outside -run Screenshot ./harness

# Firefox calls home at its start, so it gets no network but loopback.
test-firefox: ## Drive the web page's main path in firefox-esr (Linux)
	unshare --map-root-user --net sh -c 'ip link set lo up && go test -count=1 -tags outside -run Firefox ./internal/frontend/web'

markdown-it: ## Fetch the web page's pinned Markdown parser again (needs npm)
	sh dev/scripts/markdown-it.sh
