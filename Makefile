.DEFAULT_GOAL := build
.PHONY: build run test lint lint-workflows lint-shell test-shared test-cases race fuzz help

export CGO_ENABLED := 0
TAGS = shared,outside,projects,stress,dist,reference,peers
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BUILD_FLAGS = -ldflags '-s -w -X github.com/hame/hame/internal/frontend/cli.version=$(VERSION)'

# TASK reaches the script as it was typed: make must not expand a $ in it.
override TASK := $(value TASK)
export TASK

build: ## Build bin/hame
	go build $(BUILD_FLAGS) -o bin/hame ./cmd/hame

run: build ## Run TASK="…" (in DIR, with FLAGS), or open the terminal; sets up a local model if there is no other
	@sh dev/scripts/run.sh "$(or $(DIR),.)" $(FLAGS)

test: ## Run the tests that need nothing but Go, bash and git
	go test ./...

lint: ## Check formatting, and run go vet and staticcheck
	@unformatted=$$(git ls-files -z '*.go' | xargs -0 gofmt -l); [ -z "$$unformatted" ] || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet -tags $(TAGS) ./...
	GOOS=darwin go vet ./...
	go tool staticcheck -tags $(TAGS) ./...

lint-workflows: ## Check the GitHub workflows, and the Action through them (needs actionlint and shellcheck)
	actionlint

# A task's check and solution name no shell, and its tree is broken on purpose.
lint-shell: ## Check the shell scripts (needs shellcheck)
	git ls-files -z '*.sh' .ci/run ':!evals/tasks' | xargs -0 shellcheck
	shellcheck --shell bash evals/tasks/*/*.sh

test-shared: ## Run the tests that read recordings and samples from ../shared
	go test -tags shared $(call tagged,shared)

test-cases: build ## Run the files of ../shared/cases, or those in CASES, against bin/hame (needs root on Linux)
	@sh dev/scripts/cases.sh $(CASES)

race: ## Run the tests under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race ./...

fuzz: ## Run every fuzz target for FUZZTIME (default 10s)
	@sh dev/scripts/fuzz.sh $(or $(FUZZTIME),10s)

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 18

# The packages that have tests behind a build tag, apart from those of other modules.
tagged = $(shell git grep -lE '^//go:build .*\b$(1)\b' -- '*.go' ':!llm/sdkcheck' | xargs -n1 dirname | sort -u | sed 's|^|./|')

include $(wildcard dev/mk/*.mk)
