.PHONY: build-fleet fleet test-fleet bench-fleet

TAGS := $(TAGS),fleet

build-fleet: ## Build bin/hame-fleet
	go build $(BUILD_FLAGS) -o bin/hame-fleet ./cmd/hame-fleet

fleet: build-fleet ## Run Temporal, PostgreSQL, two workers and a server (with FLAGS) on loopback
	@mkdir -p .tools && go build -o .tools/fleet-up ./internal/fleet/dev/up
	@sh dev/scripts/fleet-tools.sh .tools/fleet-up bin/hame-fleet .tools/fleet.env $(FLAGS)

.tools/released/hame-fleet: dev/released
	rm -rf $(@D) && mkdir -p $(@D)
	git archive $$(cat dev/released) | tar -x -C $(@D)
	cd $(@D) && go build -o hame-fleet ./cmd/hame-fleet

test-fleet: .tools/released/hame-fleet ## Test the fleet against real Temporal and PostgreSQL servers, with crashes
	sh dev/scripts/fleet-tools.sh go test -vet=off -count=1 -timeout 25m -parallel 5 -tags fleet -v ./internal/fleet/e2e -released "$(CURDIR)/$<"

bench-fleet: ## Measure the cost of a step on the fleet, and its steps a second
	sh dev/scripts/fleet-tools.sh go test -vet=off -tags fleet -run '^$$' -bench . -benchtime 1x ./internal/fleet/e2e
