package worktree

import (
	"os"
	"testing"

	"github.com/hame/hame/dev/testkit"
)

func TestCleaningACopyDeletesNoIgnoredFileOfTheUsers(t *testing.T) {
	s := newSite(t, `echo 1 >a; printf '.env\ndata/\n*.out\n' >.gitignore`+committed+"; echo KEY=1 >.env; mkdir data; echo 1 >data/x; echo 2 >data/y")
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo r >r.out")
	s.apply(tree)
	s.sh(tree.Dir(), "git clean -qfdx; echo 2 >a")
	r := s.apply(tree)
	testkit.InOrder(t, r.String(), "modified  a", "deleted   r.out", "left      .env (", "left      data (")
	testkit.Equal(t, len(r.Left), 2)
	testkit.Equal(t, s.sh(s.dir, "test ! -e r.out; cat a .env data/*"), "2\nKEY=1\n1\n2")
	testkit.Equal(t, tree.RemoveIfApplied(t.Context()), true)
}

func TestAnOpenDatabaseIsNotReplaced(t *testing.T) {
	s := newSite(t, "echo 'dev.db*' >.gitignore"+committed+"; echo 1 >dev.db")
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo agent >dev.db; echo agent >dev.db-shm")
	s.sh(s.dir, "echo user >dev.db-wal")
	testkit.InOrder(t, s.apply(tree).String(), "left      dev.db (")
	testkit.Equal(t, s.sh(s.dir, "cat dev.db*"), "1\nuser")
}

func TestANewSubmoduleComesAsFilesAndKeepsItsCopy(t *testing.T) {
	s := newSite(t, `mkdir ../lib; (cd ../lib; echo l >l`+committed+`); echo 1 >a`+committed)
	tree := s.copy("s")
	s.sh(tree.Dir(), "git -c protocol.file.allow=always submodule -q add ../lib lib")
	testkit.InOrder(t, s.apply(tree).String(), "added     lib/l", "left      lib/.git")
	testkit.Equal(t, s.sh(s.dir, "git -C lib rev-parse --show-toplevel"), s.dir)
	testkit.Equal(t, tree.RemoveIfApplied(t.Context()), false)
}

func TestAnApplyThatWasTakenBackByOtherMeansComesAgainWhole(t *testing.T) {
	s := newSite(t, "echo 1 >a; echo 1 >b"+committed)
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo 2 >a; mkdir d; echo 2 >d/n")
	s.apply(tree)
	s.sh(s.dir, "git checkout -q a")
	testkit.Equal(t, len(s.apply(tree).Changes), 0)

	s.sh(s.dir, "git clean -qfd")
	s.sh(tree.Dir(), "echo 3 >b")
	changes, err := tree.Changes(t.Context(), false)
	testkit.Must(t, err)
	testkit.Equal(t, s.apply(tree).Changes, changes)
	testkit.Equal(t, s.sh(s.dir, "cat a d/n b"), "2\n2\n3")
}

func TestGitAppliesThePatch(t *testing.T) {
	s := newSite(t, `seq 9 >a; echo 1 >gone; : >blank; echo 1 >run; echo 1 >kind; ln -s a link; echo 1 >$'odd\n name'; printf 'a\r\n' >crlf`+committed)
	tree := s.copy("s")
	s.sh(tree.Dir(), `echo 10 >>a; rm gone blank kind; chmod +x run; ln -s a kind; ln -sf run link; ln -s "$PWD/a" absolute; : >empty; echo 2 >>odd*; printf 'b\r\n' >>crlf; echo x >'a b'; chmod +x 'a b'`)
	changes, err := tree.Changes(t.Context(), true)
	testkit.Must(t, err)
	var patch []byte
	for _, c := range changes {
		patch = append(patch, c.Diff...)
	}
	testkit.Must(t, os.WriteFile(s.dir+"/../patch", patch, 0o600))
	s.sh(s.dir, "git apply ../patch")
	testkit.Equal(t, s.apply(tree).Changes, []Change{})
}

func TestABranchLeavesOutTheUsersUncommittedLinesWhereItCan(t *testing.T) {
	s := newSite(t, "seq 9 >apart; seq 9 >same"+committed+"; echo user | tee -a apart same")
	tree := s.copy("s")
	s.sh(tree.Dir(), "sed -i.b 's/^1$/agent/' apart; rm apart.b; chmod +x apart; echo agent >>same")
	for _, more := range []string{"true", "echo n >n"} {
		s.sh(tree.Dir(), more)
		r, err := tree.Branch(t.Context(), "b", "Work", nil)
		testkit.Must(t, err)
		testkit.InOrder(t, r.String(), "apart\n", "same (with your uncommitted")
		testkit.Equal(t, s.sh(s.dir, "git grep '[a-z]' b -- apart same; git ls-tree b apart | cut -c-6"), "b:apart:agent\nb:same:user\nb:same:agent\n100755")
	}
}

func TestACopysHistoryOutlastsTheBranchThatItBeganOn(t *testing.T) {
	for _, work := range []string{"echo 3 >a", "echo 3 >a; git commit -qam Work"} {
		s := newSite(t, "echo 1 >a"+committed+"; git switch -qc side; echo 2 >b; git add b; git commit -qm packed; git gc -q; echo 2 >a; git commit -qam loose")
		tree := s.copy("s")
		s.sh(tree.Dir(), work)
		s.sh(s.dir, "git switch -q main; git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now")
		_, err := tree.Branch(t.Context(), "b", "Work", nil)
		testkit.Must(t, err)
		testkit.Equal(t, s.sh(s.dir, "git log --format=%s b; git show b:a b:b"), "Work\nloose\npacked\nfirst\n3\n2")
	}
}

func TestOneUndoTakesBackAnApplyThatWasKilledAndRunAgain(t *testing.T) {
	s := newSite(t, "echo 1 >a; echo 1 >b")
	before := contents(t, s.dir)
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo 2 >a; echo 2 >b")
	testkit.Must(t, tree.locked(t.Context(), func(b *base) error {
		m, err := tree.planApply(t.Context(), b, tree.report())
		testkit.Must(t, err)
		testkit.Must(t, m.keepBefore())
		b.Applied = append(b.Applied, applied{Edits: m.edits, Unfinished: true})
		s.sh(s.dir, "echo 2 >a")
		return b.save()
	}))
	s.apply(tree)
	_, err := tree.Undo(t.Context(), Trial{})
	testkit.Must(t, err)
	sameTrees(t, contents(t, s.dir), before)
}

func TestAPatchedPackageIsNamedAndACacheIsNot(t *testing.T) {
	s := newSite(t, "mkdir -p node_modules/p; echo 1 >node_modules/p/i.js")
	tree := s.copy("s")
	s.sh(tree.Dir(), "mkdir node_modules/.cache; touch -t 209901010000 node_modules/.cache/c")
	testkit.Equal(t, len(s.apply(tree).Installed), 0)
	s.sh(tree.Dir(), "echo 2 >node_modules/p/i.js; touch -t 209901010000 node_modules/p/i.js")
	testkit.Equal(t, s.apply(tree).Installed, []string{"node_modules"})
}
