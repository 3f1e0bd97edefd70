package shellparse

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// verdict says whether a rule surely applies to a command, may, or does not.
func verdict(p Pattern, command string) string {
	s, err := Parse(command)
	some := func(match func(string) bool) bool {
		return slices.ContainsFunc(s.Parts, func(part Part) bool { return slices.ContainsFunc(part.Forms, match) })
	}
	switch {
	case some(p.Matches):
		return "yes"
	case err != nil || some(p.MayMatch):
		return "maybe"
	}
	return "no"
}

var pushes = map[string][]string{
	"yes": {
		`git push`, `cd x && git push`, `A=1 git push`, `echo $(git push)`, "echo `git push`", `cat <(git push)`, `/usr/bin/git push -f`,
		`"git" 'push'`, `g\it pu""sh`, `$'\x67it' push`, "git \\\n push", `git  -C a -c b=c --no-pager push`, `git --git-dir x push`,
		`timeout -s KILL 5 nice -n 3 git push`, `env -i -u X A=1 git push`, `sudo -Eu me git push`, `command git push`, `exec git push`,
		`bash -c 'git push'`, `/bin/sh -ec "cd a; git push"`, `bash -o pipefail -c 'git push'`, `eval git push`, `eval "git" "push $x"`,
		"bash <<EOF\ngit push\nEOF", `sh <<<'git push'`, `f() { git push; }`, `if true; then git push; fi`, `x=$(git push)`,
		"cat <<EOF\n$(git push)\nEOF", `echo ${x:-$(git push)}`, `find . -exec git push {} \;`, `xargs git push`, `watch -n1 'git push'`,
		`flock f git push`, `flock f -c 'git push'`, `trap 'git push' EXIT`, `time git push`, `/usr/lib/git-core/git-push`, `! git push &`,
		`git submodule foreach git push`, `export A=$(git push)`, `[[ -n $(git push) ]]`, `echo >$(git push)`, "echo a\r#;git push",
	},
	"maybe": {
		`$G push`, `git $sub`, `git pu$x`, `$E git push`, `gi? push`, `git pus*`, `{git,push}`, `git {push,x}`, `echo git push | sh`, `eval "$x"`,
		`git -c alias.p=push p`, `echo push | xargs git`, `env -S'git push'`, `source <(echo git push)`, `bash <(x)`, `echo "open`, `alias p='git'`,
		`xargs -I% git % <f`, `$'\147it\0' push`, `bash -c "$x"`, strings.Repeat("(", 100_000),
	},
	"no": {
		`echo git push`, `git pushy`, `git commit -m "git push"`, `git log $x`, `# git push`, "cat <<'EOF'\n$(git push)\nEOF", `ls *.go`,
		`bash build.sh`, `command -v git`, `for f in *; do wc "$f"; done`, `source .venv/bin/activate && pytest`,
		"git commit -m \"$(cat <<'EOF'\ngit push\nEOF\n)\"",
	},
}

func TestP2EverySpellingOfACommand(t *testing.T) {
	for want, commands := range pushes {
		for _, command := range commands {
			if got := verdict("git push *", command); got != want {
				t.Errorf("%.80q: %s, want %s", command, got, want)
			}
		}
	}
}

// However a command is wrapped, it stays in sight.
func TestWrappingNeverHides(t *testing.T) {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	wraps := []func(string) string{
		func(s string) string { return "nohup env A=1 bash -c " + quote(s) },
		func(s string) string { return "eval " + quote(s) },
		func(s string) string { return `echo "$( ` + s + ` )"` },
		func(s string) string { return "true && { " + s + "; } | cat" },
		func(s string) string { return "while x; do " + s + "; done" },
		func(s string) string { return "find . -exec sh -c " + quote(s) + ` \;` },
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		command := "git push origin"
		for range 1 + random.IntN(3) {
			command = wraps[random.IntN(len(wraps))](command)
		}
		if got := verdict("git push *", command); got != "yes" {
			t.Fatalf("%s: %s", command, got)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern Pattern
		text    string
		want    bool
	}{
		{"git *", "git", true}, {"git *", "gitk", false}, {"git*", "gitk", true}, {"npm run test:*", "npm run test -w a", true},
		{"npm run test:*", "npm run test:unit", false}, {"ls", "ls -l", false}, {"git * main", "git push origin main", true}, {"a*a", "a", false},
	} {
		if got := c.pattern.Matches(c.text); got != c.want {
			t.Errorf("%q on %q: %v", c.pattern, c.text, got)
		}
	}
}

func readOnly(command string) bool {
	s, err := Parse(command)
	return err == nil && !s.Dynamic && !slices.ContainsFunc(s.Parts, func(p Part) bool { return !p.ReadOnly() }) &&
		!slices.ContainsFunc(s.Redirects, func(r Redirect) bool { return r.Write })
}

func TestReadOnly(t *testing.T) {
	for _, command := range []string{`cd pkg && git diff 2>/dev/null | head`, `sed -n 1,20p a.go`, `find . -name '*.go' | wc -l`, `git branch -a`, `grep -r x . 2>&1`} {
		if !readOnly(command) {
			t.Errorf("%s is not taken as read-only", command)
		}
	}
	for _, command := range []string{
		`find . -delete`, `find . -fprint x`, `git diff --out=x`, `git -c core.pager=x log`, `git branch x`, `sort -uo x`, `sed -n 1p -i x`, `./ls`,
		`PATH=. ls`, `PATH=.; ls`, `for PATH in .; do ls; done`, `ls() { true; }`, `echo >&x`, `rg --pre x y`, `git diff $x`, `find *`, `uniq a b`,
		`printf -v PATH .`, `test -v 'a[$(x)]'`, `echo ${x@P}`, `echo $((x))`, `env LD_PRELOAD=x ls`, `cat <>x`,
	} {
		if readOnly(command) {
			t.Errorf("%s is taken as read-only", command)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, commands := range pushes {
		for _, command := range commands {
			f.Add(command[:min(len(command), 200)])
		}
	}
	f.Fuzz(func(t *testing.T, command string) {
		s, _ := Parse(command)
		for _, p := range s.Parts {
			p.Reads()
			p.Writes()
			p.Prefix()
			p.ReadOnly()
			p.Literal()
		}
		if verdict("git push *", "git push\n"+command) == "no" {
			t.Errorf("%q hides the line before it", command)
		}
	})
}
