//go:build outside

package policy

import (
	"fmt"
	"testing"
)

// Each way is a real one, which shows that each check can fail.
func TestEachWayOutAlone(t *testing.T) {
	for i, way := range waysOut {
		for _, mode := range []Mode{Auto, Full} {
			t.Run(fmt.Sprint(i, mode), func(t *testing.T) {
				if out, seen := getsOut(t, mode, way); out != (mode == Full) {
					t.Errorf("%s: got out: %v\n%.600s", way, out, seen)
				}
			})
		}
	}
}
