.PHONY: dist test-dist test-promise test-windows bench bench-parallel test-stress test-evals

dist: ## Build archives for Linux and macOS on amd64 and arm64, with checksums, in dist/
	VERSION=$(VERSION) sh dev/scripts/dist.sh

test-dist: dist ## Use the install script, the Action, an archive, go install and the README's example, outside the checkout (needs curl)
	go test -count=1 -tags dist -run Shipped ./dev/e2e

test-promise: ## Compile the last release's README and examples, and guard the names in its docs
	sh dev/scripts/promise.sh

test-windows: ## Check that the library builds for Windows
	GOOS=windows go build . ./session/... ./workflow ./llm/...

bench: build ## Measure start, steps, memory and scale (SCENARIOS="start steps" picks some)
	go run ./dev/bench bin/hame $(SCENARIOS)

test-stress: ## Kill hame 1,000 times, disturb 20 sessions at once, fill its disk, take its home away and paste 400 MiB (Linux)
	go test -count=1 -timeout 25m -tags stress -run 'Kills|DiskFills|ReadOnlyHome|FitIn' ./dev/e2e
	go test -count=1 -tags stress -run HugePaste ./internal/frontend/tui

bench-parallel: ## Measure 20 sessions in the background, and a worktree of 50,000 files (Linux)
	go test -count=1 -v -tags stress -run FitIn ./dev/e2e
	go test -run '^$$' -bench Copy -benchtime 5x ./internal/files/worktree

.tools/harbor:
	$(or $(PYTHON),python3) -m venv $@.new && $@.new/bin/python -m pip install -q harbor==0.26.0 pytest mypy ruff && mv $@.new $@

test-evals: build .tools/harbor ## Check the shipped tasks and the Harbor adapter (PYTHON must be 3.12 or later)
	go test -count=1 -tags outside ./internal/eval
	cd evals/harbor && ../../.tools/harbor/bin/python -B -m pytest -q -p no:cacheprovider
	.tools/harbor/bin/python -m ruff check --no-cache .
	.tools/harbor/bin/python -m mypy --cache-dir /dev/null --disallow-untyped-defs --ignore-missing-imports --follow-imports skip \
		evals/harbor/hame_harbor.py dev/scripts/check_probes.py

.PHONY: test-probes
test-probes: build ## Put the command through the fault probes of ../shared/rig
	PROBES=$$(python3 -B ../shared/rig/probe.py --peers '' --hame bin/hame --json) && echo "$$PROBES" | python3 -B dev/scripts/check_probes.py
