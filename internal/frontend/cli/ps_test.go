package cli

import (
	"strings"
	"testing"

	"github.com/hame/hame/internal/service"
)

func TestASessionTakesTwoLinesOnlyWhereOneWouldWrap(t *testing.T) {
	row := service.Row{Doing: "Added the flag, and a test for it."}
	row.ID = "20270101-230008-37ldvx"
	row.Title = "Add a flag"
	for columns, want := range map[int]string{0: "  Add a flag  Added the", 200: "  Add a flag  Added the", 80: "\n  Add a flag · Added the"} {
		var out strings.Builder
		writeRows(&out, []service.Row{row}, columns)
		if !strings.Contains(out.String(), want) {
			t.Errorf("in %d columns:\n%s", columns, out.String())
		}
	}
}
