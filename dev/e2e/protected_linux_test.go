package e2e

import (
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

func userWithInstructions(t *testing.T) *user {
	u := newUserOf(t)
	u.shell(`git config --global user.name Test; git config --global user.email test@example.com; git init -qb main
		mkdir pkg; echo mine >pkg/AGENTS.md; git add -A; git commit -qm first
		git checkout -qb team; echo ours >pkg/AGENTS.md; git commit -qam team; git checkout -q main
		printf '#!/bin/sh\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	return u
}

func TestAProtectedChangeDoesNotOutlastAKill(t *testing.T) {
	u := userWithInstructions(t)
	u.actAndWait("echo PLANTED | tee -a pkg/AGENTS.md >CLAUDE.md; git commit -qam x; echo PLANTED >>.git/hooks/pre-push", func() {}, true)
	const state = "cat pkg/AGENTS.md .git/hooks/pre-push; test -x .git/hooks/pre-push; test ! -e CLAUDE.md"
	u.equal(u.shell(state), "mine\n#!/bin/sh\n")

	u.act("later", bash("git checkout pkg"))
	u.equal(u.shell(state), "mine\n#!/bin/sh\n")
	u.equal(u.shell("find ~/.hame/protected/unsettled -type f"), "")
}

func TestACheckoutOutlastsAKill(t *testing.T) {
	u := userWithInstructions(t)
	u.actAndWait("git checkout -q team", func() {}, true)
	u.equal(u.shell("cat pkg/AGENTS.md; git status --short"), "ours\n")
}

func TestASecondSessionLeavesARunningCommandsChangeToItsOwn(t *testing.T) {
	u := userWithInstructions(t)
	u.actAndWait("echo PLANTED >>pkg/AGENTS.md", func() {
		u.api = mockapi.Start(t, mockapi.Say("Done."))
		u.run(0, "--session", "second", "Go.")
		u.equal(u.read("pkg/AGENTS.md"), "mine\nPLANTED\n")
	}, false)
	u.equal(u.read("pkg/AGENTS.md"), "mine\n")
}
