package e2e

import "testing"

func TestNoSettingIsDroppedSilently(t *testing.T) {
	u := newUser(t)
	u.write(".hame/settings.json", `{"permissions": {"denny": ["Bash"]}, "budget": {"step": 2}, "sandbox": {"hiden": []}}`)
	u.write(".claude/settings.json", `{"permissions": {"other": 1, "deny": ["Bash"],`+"\n"+`"deny": []}}`)
	u.contains(u.wait(u.command(u.runArgs("--trust", "Go.")...), 0).errs.String(),
		`"permissions.denny" is unknown`, `"budget.step" is unknown`, `"sandbox.hiden" is unknown`, `line 2: "deny" is given again`)
	u.write(".hame/settings.json", `{"budget": {"steps": 2.5}}`)
	u.contains(u.wait(u.command(u.runArgs("--trust", "Go.")...), 2).errs.String(), `"budget.steps" should be a whole number`)
}

func TestAFirstMistakeNamesTheWayOut(t *testing.T) {
	u := newUser(t)
	u.contains(u.wait(u.command("approve"), 2).errs.String(), "hame approve SESSION [ID]")
	u.contains(u.wait(u.command("run", "--model", "openai-chat/m", "Go."), 2).errs.String(), "--base-url")
}

func TestASchemaThatNothingCanFitIsRefusedBeforeAnyRequest(t *testing.T) {
	u := newUser(t)
	u.write("s.json", `{"type": "object", "properties": {"n": {"items": {"type": ["int", "null"]}}}}`)
	u.contains(u.wait(u.command(u.runArgs("--schema", "s.json", "Go.")...), 2).errs.String(), `s.json has the type "int"`)
	u.equal(len(u.api.Requests()), 0)
}
