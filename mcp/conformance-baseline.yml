# The scenarios that fail. docs/mcp.md says why. Any other failure, or a pass of one of these, fails `make test-mcp`.
client:
  - auth/client-credentials-jwt
  - auth/cross-app-access-complete-flow
