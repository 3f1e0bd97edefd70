.PHONY: picture test-tmux bench-terminal

picture: ## Make docs/terminal.png from the real program (needs tmux and chromium)
	@sh dev/scripts/picture.sh

test-tmux: ## Drive the terminal inside tmux
	go test -count=1 -tags outside -run 'Reflows|AWholeTask' ./internal/frontend/tui

bench-terminal: ## Measure the terminal's start, frames and idle CPU
	go test -run '^$$' -bench . -benchtime 3s ./internal/frontend/tui
