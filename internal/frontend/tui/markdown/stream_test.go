package markdown

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
)

func render(theme style.Theme, width int, pieces ...string) (lines []string) {
	s := Stream{Theme: &theme}
	for _, piece := range pieces {
		lines = append(lines, s.Write(piece, width)...)
		s.Pending(width)
	}
	return append(lines, s.Close(width)...)
}

var samples = map[string]string{
	"# Title\n\n\n**a** *b* ~~c~~\n\n":                 "Title\n\na b c",
	"snake_case_name, 2*3*4":                           "snake_case_name, 2*3*4",
	"- one two three four five six":                    "• one two three four\n  five six",
	"12. [a](http://b)\n> quoted":                      "12. a (http://b)\n│ quoted",
	"````md\n```\n# *kept*\n````\nafter":               "  ```\n  # *kept*\nafter",
	"| a | n |\n|---|--:|\n| x\\|y | 1 |":              "a   │  n\n────┼───\nx|y │  1",
	"|alphabet|brackets|c|\n|-|-|-|\n|1|2|a long one|": "alphabet: 1\nbrackets: 2\nc: a long one",
	`C:\me\.ssh a\_b`:                                  `C:\me\.ssh a_b`,
	`\d+\.\d+ \\nas\x`:                                 `\d+\.\d+ \\nas\x`,
	"__init__.py __all__":                              "__init__.py __all__",
	"*.log and *.tmp":                                  "*.log and *.tmp",
	"a/*/b/*.go __init__.py":                           "a/*/b/*.go __init__.py",
	"*.log and build/*.tmp":                            "*.log and build/*.tmp",
	"*.log, 2*3":                                       "*.log, 2*3",
	"**/*.go, src/**/*.ts":                             "**/*.go, src/**/*.ts",
	"*.c and a/* **.env**":                             "*.c and a/* .env",
	"3. a\n7. b\n\n10. c\n2. d":                        "3. a\n7. b\n\n10. c\n2. d",
	"> - 1. a\n>   1. b\n>   5. c":                     "│ • 1. a\n│   2. b\n│   5. c",
	"a~b~c, List<T>":                                   "a~b~c, List<T>",
	"1. a\n1. b\n\n1. c\n   - d\n\nend":                "1. a\n2. b\n\n3. c\n   • d\n\nend",
	"- a\n  ```\n  *b*\n  ```":                         "• a\n    *b*",
	"[a](b_(c))":                                       "a (b_(c))",
	"**a\nb**\n\nT\n=\n> - c":                          "a\nb\n\nT\n│ • c",
	"[a][1]\n\n[1]: http://b":                          "[a][1]\n\n[1]: http://b",
	"&lt;&#27;\\*":                                     "<␛*",
	"T:\n| a | b |\n|-|-|\n| c | d || e |":             "T:\na  │ b\n───┼───────\nc  │ d || e",
	"```\nreturn first_name + last_name\n```":          "  return first_name + \n    last_name",
	"a\x1b[2Jb\r\n":                                    "ab",
}

func TestRendering(t *testing.T) {
	for source, want := range samples {
		if got := strings.Join(render(style.Theme{}, 22, source), "\n"); got != want {
			t.Errorf("%q gave\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestHighlighting(t *testing.T) {
	th := style.Named("dark", false)
	got := render(th, 80, "```go\nif s == \"if\" { /* a\nb */ 12\n```")
	want := []string{"  " + th.Keyword.On("if") + " s == " + th.Literal.On(`"if"`) + " { " + th.Dim.On("/* a"), "  " + th.Dim.On("b */") + " " + th.Number.On("12")}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFinishedBlocksAndCodeAreGivenOutAtOnce(t *testing.T) {
	s := Stream{Theme: &style.Theme{}}
	for _, step := range [][2]string{{"one\n", ""}, {"\n- a\n", "one"}, {"- b\n", "\n• a"}, {"```\nx\n", "• b\n  x"}} {
		if got := strings.Join(s.Write(step[0], 40), "\n"); got != step[1] {
			t.Errorf("%q gave out %q, want %q", step[0], got, step[1])
		}
	}
}

// However a text is split, it gives the same lines, which hold no control code.
func FuzzStream(f *testing.F) {
	for source := range samples {
		f.Add(source, uint(3), uint8(20))
	}
	f.Fuzz(func(t *testing.T, source string, cut uint, width uint8) {
		at := cut % uint(len(source)+1)
		theme := style.Named("dark", false)
		whole := render(theme, int(width), source)
		if split := render(theme, int(width), source[:at], source[at:]); !slices.Equal(whole, split) {
			t.Fatalf("whole %q, split %q", whole, split)
		}
		for _, line := range whole {
			if bare := ansi.Strip(line); text.Safe(bare) != bare {
				t.Fatalf("%q holds a control code", line)
			}
		}
		if bare := strings.Join(render(style.Theme{}, int(width), source), ""); text.Safe(bare) != bare {
			t.Fatalf("%q holds a control code", bare)
		}
	})
}

// BenchmarkLongBlocks renders 5,000 lines of each kind. An open block is parsed again at each line.
func BenchmarkLongBlocks(b *testing.B) {
	theme := style.Named("dark", false)
	for name, block := range map[string][2]string{"code": {"```go\n", "x := f(1)\n"}, "list": {"", "- a *b*\n"}, "quote": {"", "> a\n"}, "table": {"|a|b|\n|-|-|\n", "|c|d|\n"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Render(&theme, block[0]+strings.Repeat(block[1], 5000), 80)
			}
		})
	}
}
