.PHONY: bench-context

bench-context: ## Price a 300-step task, and time a search of 10,000 sessions
	go test ./compact ./internal/feature/memory/recall -run none -bench 'Bill|Search' -benchtime 1x
