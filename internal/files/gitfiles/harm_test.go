package gitfiles

import (
	"slices"
	"testing"
)

const config = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = a\n"

func TestHarmfulKeysAreThoseThatRunProgramsOrSendData(t *testing.T) {
	for added, want := range map[string][]string{
		"[branch \"a\"]\n\tremote = origin\n\tmerge = refs/heads/a\n": nil,
		"[core]\n\tsparseCheckout = true\n":                           nil,
		"[filter \"lfs\"]\n\tclean = git-lfs clean -- %f\n":           nil,
		"[submodule \"a\"]\n\turl = https://example.com/a\n":          nil,
		"[branch \"a\"]\n\tremote = ./elsewhere\n":                    {"branch.a.remote"},
		"[filter \"lfs\"]\n\tclean = sh x\n":                          {"filter.lfs.clean"},
		"[submodule \"a\"]\n\turl = ext::sh x\n":                      {"submodule.a.url"},
		"[submodule \"a\"]\n\tupdate = !x\n":                          {"submodule.a.update"},
		"[remote \"origin\"]\n\turl = b\n":                            {"remote.origin.url"},
		"[CORE]\n\tFsMonitor = x\n[alias]\n\ta = !x\n":                {"core.fsmonitor", "alias.a"},
		"[user] [core] pager = x\n":                                   {Unusual},
	} {
		if got := HarmfulKeys(config, config+added, nil); !slices.Equal(got, want) {
			t.Errorf("adding %q: %q, want %q", added, got, want)
		}
		if got := HarmfulKeys(config+added, config, nil); len(got) != len(want) {
			t.Errorf("removing %q: %q, want %q", added, got, want)
		}
	}
}

func FuzzAProgramIsNeverNamedUnnoticed(f *testing.F) {
	for _, seed := range []string{"[branch \"a\"]\n\tremote = origin\n", "[user]\nname = a\\\n", "[user] [core]\n", "# a\\\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, added string) {
		if HarmfulKeys(config, config+added+"\n[core]\npager = x\n", nil) == nil {
			t.Errorf("%q hides a change", added)
		}
	})
}
