package stats

import (
	"fmt"
	"testing"
)

func TestAgainstTextbookValues(t *testing.T) {
	got := fmt.Sprintf("%s; %s; %.2f", NewRate(8, 10), NewRate(0, 20), NewMean([]float64{1, 2, 3, 4, 5}))
	if want := "8 of 10, 80% (49 to 94%); 0 of 20, 0% (0 to 16%); {3.00 1.95}"; got != want {
		t.Fatalf("got %s", got)
	}
}
