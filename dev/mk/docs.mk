.PHONY: reference

reference: ## Regenerate docs/reference.md and the settings' JSON Schema from the code
	go run ./dev/reference
