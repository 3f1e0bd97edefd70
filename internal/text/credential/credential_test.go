package credential

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// corpus returns a file's examples, with random characters in place of each {…}.
func corpus(t testing.TB, name string, seed uint64) (examples []string) {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	const letters = capitals + "abcdefghijklmnopqrstuvwxyz"
	alphabets := map[byte]string{'a': letters, 'x': "0123456789abcdef", 'U': capitals, 'b': letters + "+/"}
	random := rand.New(rand.NewPCG(seed, 1))
	text := regexp.MustCompile(`\{[axUb]\d+\}`).ReplaceAllStringFunc(string(data), func(mark string) (filled string) {
		length, _ := strconv.Atoi(mark[2 : len(mark)-1])
		for range length {
			filled += string(alphabets[mark[1]][random.IntN(len(alphabets[mark[1]]))])
		}
		return filled
	})
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "# ") {
			examples = append(examples, strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(line))
		}
	}
	return examples
}

// missed reports whether any byte between « and » is outside every match.
func missed(example string) bool {
	text := strings.NewReplacer("«", "", "»", "").Replace(example)
	found := Find(text)
	for _, secret := range regexp.MustCompile(`«(.*?)»`).FindAllStringSubmatch(example, -1) {
		start := strings.Index(text, secret[1])
		if !slices.ContainsFunc(found, func(m Match) bool { return m.Start <= start && start+len(secret[1]) <= m.End }) {
			return true
		}
	}
	return false
}

// The rates stand in docs/evaluation.md.
func TestTheRatesOfMissesAndFalseFinds(t *testing.T) {
	const seeds = 50
	for _, c := range []struct {
		file    string
		wrong   func(string) bool
		percent float64
	}{
		{"credentials.txt", missed, 4.1},
		{"lookalikes.txt", func(example string) bool { return Find(example) != nil }, 1.4},
	} {
		var wrong, all float64
		byLine := map[int]int{}
		for seed := range uint64(seeds) {
			for i, example := range corpus(t, c.file, seed) {
				all++
				if c.wrong(example) {
					wrong++
					if byLine[i]++; byLine[i] == 1 {
						t.Logf("%q", example)
					}
				}
			}
		}
		t.Logf("%s: %.1f%% of %v examples are judged wrongly %v", c.file, 100*wrong/all, all/seeds, byLine)
		if 100*wrong/all > c.percent {
			t.Errorf("that is over %v%%", c.percent)
		}
	}
}

func TestVariablesReachCommandsUnlessTheyHoldSecrets(t *testing.T) {
	for pair, want := range map[string]bool{
		"PGPASSWORD=postgres": false, "AUTH_PROVIDER=firebase": false, "USE_AUTH=true": false, "MAX_TOKENS=100000": false, "KEY_PATH=/a/b": false,
		"URL=postgres://app:postgres@db/x": false, "URL=ssh://git@a.invalid/x": false, "PASSWORD_FILE=db_password": false,
		"PGPASSWORD=BlueFalcon": true, "PGPASSWORD=blue-falcon": true, "URL=postgres://app:blue-falcon@db/x": true,
		"PGPASSWORD=hunter22": true, "SERVICE_TOKEN=opensesame": true, "URL=https://me:s3cret99@a.invalid": true, "ANY=ghp_" + strings.Repeat("a1B2", 9): true,
	} {
		if name, value, _ := strings.Cut(pair, "="); Guarded(name, value) != want {
			t.Errorf("%s: guarded is not %v", pair, want)
		}
	}
}

func TestASecretFileNeedsLessEvidence(t *testing.T) {
	for text, want := range map[string]int{"9f86d081884c7d659a2feaa0c55ad015\n": 1, "MAPS=9f86d081884c7d659a2feaa0c55ad015\nAPP_ID=9f86d081884c7d659a2feaa0c55ad016\nPORT=80\n": 1} {
		if len(FindInFile(text)) != want || Find(text) != nil {
			t.Errorf("%q: %v", text, FindInFile(text))
		}
	}
}

func TestAValueInADotenvFileIsFoundWhole(t *testing.T) {
	for _, line := range []string{
		`API_SECRET="«Blue7 horse#Q1»" # mine`, "URL=postgres://u:«Kq9/z7xTw2»@db/x", "SECRET_KEY=«django-k9(2x$q!7m@w)v^3z&p=8r#t»", "MAIL_PASSWORD=«qzvt hwkx plmr bnsd»",
		"SIGNING_KEY=\"«Line1aB9xk2Lq»\r\n«Line2zZ81mmQp»\"", "DB_PASSWORD=«ab1<Kq9>z(7x»", "DB_PASSWORD=«MyExample#2024x»", "PAY_SK=«a81Kd02LqpZm77xYt»",
		"API_SECRET=«Xk92Lq7vBm3Z»", "db:5432:shop:app:«pgpa55word»", "password: «Yam1pw77xKq»", "PASSWORD=postgres # the default", "TOKEN=\nPORT=80",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(line)
		for _, m := range slices.Backward(FindInFile(text)) {
			text = text[:m.Start] + "«" + text[m.Start:m.End] + "»" + text[m.End:]
		}
		if text != line {
			t.Errorf("got %q, want %q", text, line)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, example := range corpus(f, "credentials.txt", 0) {
		f.Add(example)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, m := range FindInFile(text) {
			if m.Start < end || m.End <= m.Start || m.End > len(text) {
				t.Fatalf("%+v after %d, in %q", m, end, text)
			}
			end = m.End
		}
		Guarded(text[:len(text)/2], text[len(text)/2:])
	})
}

func BenchmarkFind(b *testing.B) {
	source, _ := os.ReadFile("assignments.go")
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		Find(string(source))
	}
}
