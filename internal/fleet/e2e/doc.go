// Package e2e tests the built hame-fleet against real Temporal and PostgreSQL
// servers. Run it with make test-fleet.
package e2e
