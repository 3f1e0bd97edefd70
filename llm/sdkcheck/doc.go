// Package sdkcheck holds tests that compare the wires with the vendors' own
// SDKs. It is a module of its own, so that hame does not depend on them.
package sdkcheck
