package undo

import "testing"

func TestALargeFolderThatGoesWholeIsOneLineOfThePlan(t *testing.T) {
	r := newRig(t)
	r.user("mkdir src")
	r.run(bash("mkdir -p build/lib dist; touch build/lib/{1..6} build.log dist/wheel src/{1..6}"))
	plan := r.rewind(Target{})
	equal(t, len(plan.Changes), 17)
	contains(t, plan, "  remove    build/ (with the 7 files and folders in it)\n  remove    build.log\n  remove    dist/\n  remove    dist/wheel\n  remove    src/1\n")
}
