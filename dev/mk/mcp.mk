.PHONY: test-mcp

MCP_TOOLS := $(CURDIR)/.tools/mcp

$(MCP_TOOLS)/node_modules:
	npm install --prefix $(MCP_TOOLS) --no-audit --no-fund --ignore-scripts @modelcontextprotocol/conformance@0.1.16 \
		@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31

test-mcp: $(MCP_TOOLS)/node_modules ## Run the MCP conformance suite and the reference servers (needs Node 22, Linux, unshare and ip)
	go build -o $(MCP_TOOLS)/client ./mcp/internal/conformance
	go test -tags reference -c -o $(MCP_TOOLS)/reference.test ./mcp
	cd $(MCP_TOOLS) && env -i HOME="$(MCP_TOOLS)" PATH="$(MCP_TOOLS)/node_modules/.bin:$$PATH" unshare -rn sh -ec 'ip link set lo up; \
		./reference.test -test.v -test.run Reference; \
		conformance client --command ./client --suite all --timeout 60000 --expected-failures "$(CURDIR)/mcp/conformance-baseline.yml"'
