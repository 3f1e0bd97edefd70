.PHONY: test-clients

.tools/clients/node_modules:
	npm install --prefix .tools/clients --no-audit --no-fund --ignore-scripts acpx@0.19.1 @a2a-js/sdk@1.3.0

test-clients: .tools/clients/node_modules ## Drive ACP with acpx, and A2A with its JavaScript SDK (needs Node 22)
	cp dev/e2e/testdata/a2a-client.mjs .tools/clients/
	go test -count=1 -tags outside -run Client ./dev/e2e
