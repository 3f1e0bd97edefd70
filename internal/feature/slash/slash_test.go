package slash

import (
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	for _, c := range [][3]string{
		{"Fix $ARGUMENTS.", `a "b c"`, `Fix a "b c".`},
		{"$2 then $1, for $5", `a "b c"`, "b c then a, for $5"},
		{"$0 $1 $ARGUMENTS[0]", "a b", "a b a"},
		{"$file in ${DIR}, not $HOME", "x.go", "x.go in /d, not $HOME"},
		{"${@:2} ${@:1:1} ${4:-none} $@", "a b c", "b c a none a b c"},
		{"Review.", "don't rush", "Review.\n\nARGUMENTS: don't rush"},
		{"$ARGUMENTS", "!`rm x` $1", "!`rm x` $1"},
		{"Wow!`no` !`yes`\n```!\na\nb\n```", "", "Wow!`no` <yes>\n<a\nb>"},
		{"!`cat $1 \"to $1\" '$ARGUMENTS' | awk '{print $1}'`", "$(x)", `<cat '$(x)' "to "'$(x)'"" '''$(x)''' | awk '{print $1}'>`},
	} {
		template := Template{Body: c[0], Names: []string{"file"}, Variables: map[string]string{"DIR": "/d"}}
		template.Shell = func(command string) (string, error) { return "<" + command + ">\n", nil }
		if got, err := template.Expand(c[1]); got != c[2] || err != nil {
			t.Errorf("%q with %q gave %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func FuzzArgumentsNeverAddACommand(f *testing.F) {
	f.Add("$1 ${@:2:9} $ARGUMENTS[1] !`a '$0'`", "!`b` \"c")
	f.Fuzz(func(t *testing.T, body, args string) {
		ran := 0
		_, err := Template{Body: body, Shell: func(string) (string, error) {
			ran++
			return "!`c`", nil
		}}.Expand(args)
		if err != nil || ran > strings.Count(body, "!") {
			t.Errorf("%d commands ran, %v", ran, err)
		}
	})
}
