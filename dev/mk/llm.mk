.PHONY: models test-sdk

CATWALK ?= v0.52.86

models: ## Regenerate the model table (CATWALK=latest for the newest catalogue)
	go run ./llm/provider/internal/gentable $(CATWALK) llm/provider/table.tsv

test-sdk: ## Check the four wires against the vendors' own Go SDKs
	cd llm/sdkcheck && go test -tags shared ./...
