//go:build !outside

package sandbox

// required is false so that a machine without namespaces skips these tests.
const required = false
