package e2e

import "testing"

func TestASchemaThatNothingCanFitIsRefusedBeforeAnyRequest(t *testing.T) {
	u := newUser(t)
	u.write("s.json", `{"type": "object", "properties": {"n": {"items": {"type": ["int", "null"]}}}}`)
	u.contains(u.wait(u.command(u.runArgs("--schema", "s.json", "Go.")...), 2).errs.String(), `s.json has the type "int"`)
	u.equal(len(u.api.Requests()), 0)
}
