# The scenarios that fail. docs/mcp.md says why. Any other failure, or a pass of one of these, fails `make test-mcp`.
client:
  - auth/2025-03-26-oauth-metadata-backcompat
