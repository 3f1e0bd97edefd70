.PHONY: test-sandbox bench-sandbox fuzz-policy

test-sandbox: ## Run real builds in the sandbox (needs bwrap, npm, pnpm, pytest); root runs them again as nobody
	go test -tags outside ./sandbox ./policy
	@if [ "$$(id -u)" = 0 ]; then \
		dir=$$(mktemp -d) && chmod 755 "$$dir" && trap 'rm -rf "$$dir"' EXIT && \
		go test -tags outside -c -o "$$dir/" ./sandbox ./policy && cd "$$dir" && \
		for test in ./*.test; do setpriv --reuid 65534 --regid 65534 --clear-groups "$$test" || exit 1; done; \
	fi

bench-sandbox: ## Measure what the sandbox and the policy add to a command
	go test -run '^$$' -bench . -count 3 ./sandbox ./policy

fuzz-policy: ## Fuzz the command judge and the guard of git's config
	go test -run '^$$' -fuzz FuzzParse -fuzztime 20s ./internal/process/shellparse
	go test -run '^$$' -fuzz FuzzCommand -fuzztime 20s ./policy
	go test -run '^$$' -fuzz FuzzAProgramIsNeverNamedUnnoticed -fuzztime 10s ./internal/files/gitfiles
