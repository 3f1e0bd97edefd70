//go:build outside

package sandbox

import "testing"

const required = true

func TestBubblewrap(t *testing.T) { basics(t, Bubblewrap) }
