package gitfiles

import (
	"slices"
	"strings"
)

// harmlessKeys can neither run a program nor send data elsewhere.
const harmlessKeys = `branch.*.merge branch.*.rebase branch.*.description branch.autosetupmerge branch.autosetuprebase
user.name user.email pull.rebase pull.ff push.default push.autosetupremote fetch.prune init.defaultbranch
merge.conflictstyle merge.ff rebase.autostash rebase.autosquash rerere.enabled gc.auto index.sparse
core.repositoryformatversion core.filemode core.logallrefupdates core.ignorecase core.precomposeunicode core.symlinks
core.autocrlf core.safecrlf core.eol core.quotepath core.longpaths core.sparsecheckout core.sparsecheckoutcone
extensions.worktreeconfig extensions.objectformat extensions.refstorage extensions.relativeworktrees
remote.*.fetch remote.*.promisor remote.*.partialclonefilter remote.*.tagopt submodule.active submodule.*.active
lfs.repositoryformatversion lfs.*.access lfs.*.locksverify filter.*.required`

// harmlessSettings are those of which only these values are harmless.
func harmlessSettings() []Entry {
	return []Entry{
		{"core.bare", "false"},
		{"filter.lfs.clean", "git-lfs clean -- %f"},
		{"filter.lfs.smudge", "git-lfs smudge -- %f"},
		{"filter.lfs.process", "git-lfs filter-process"},
	}
}

// Unusual stands for the key of a line that Parse keeps whole.
const Unusual = "an unusual line"

// Address reports whether a remote's URL names a place, and no program to run.
func Address(url string) bool {
	scheme, _, hasScheme := strings.Cut(url, "://")
	known := !hasScheme || slices.Contains([]string{"https", "http", "ssh", "git", "file"}, scheme)
	return known && !strings.Contains(url, "::") && !strings.HasPrefix(url, "-") && !strings.Contains(url, `"`)
}

// HarmfulKeys names what differs between two configs and could run a program or
// send data elsewhere. also, if set, knows of more harmless settings.
func HarmfulKeys(before, after string, also func(Entry) bool) (keys []string) {
	old := Parse(before)
	changed := Parse(after)
	remotes := old
	if also != nil {
		remotes = changed
	}
	safe := func(e Entry) bool { return harmless(e, remotes) || also != nil && also(e) }
	a := slices.DeleteFunc(slices.Clone(old), safe)
	b := slices.DeleteFunc(slices.Clone(changed), safe)
	for _, e := range slices.Concat(b, a) {
		if !slices.Equal(withKey(a, e.Key), withKey(b, e.Key)) && !slices.Contains(keys, e.Key) {
			keys = append(keys, e.Key)
		}
	}
	if keys == nil && !slices.Equal(a, b) { // The order decides what an included file overrides.
		keys = []string{"the order of its settings"}
	}
	if i := slices.Index(keys, ""); i >= 0 {
		keys[i] = Unusual
	}
	return keys
}

func withKey(entries []Entry, key string) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Key != key })
}

func harmless(e Entry, remotes []Entry) bool {
	switch e.Pattern() {
	case "branch.*.remote", "branch.*.pushremote": // Any other value would be taken as an address.
		return e.Value == "." || Value(remotes, "remote."+e.Value+".url") != ""
	case "submodule.*.url":
		return Address(e.Value)
	case "submodule.*.update":
		return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, e.Value)
	}
	return slices.Contains(harmlessSettings(), e) || slices.Contains(strings.Fields(harmlessKeys), e.Pattern())
}
