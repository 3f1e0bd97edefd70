package secrets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

const (
	token  = "zq8Xv2Lm9Rt4Kp7Wn3Bs6Yd1Hf5Jc0Ga"
	digits = "0123456789"
	small  = "abcdefghijklmnopqrstuvwxyz"
	mixed  = small + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func randomText(random *rand.Rand, alphabet string, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestASecretThatIsCutOrWrappedIsMasked(t *testing.T) {
	v := New("").Add("", "", token)
	encoded := base64.StdEncoding.EncodeToString([]byte(token))
	for _, parts := range [][]string{
		{"a:1:k ", token[:27], "…"},
		{"…", token[5:20], " and on"},
		{"  1 x ", token[:18], "\n    ", token[18:], "\n"},
		{"  1 x ", token[:7], "\n    ", token[7:], "\n"},
		{"x ", token[:26], "\n    ", token[26:], " y"},
		{"x ", token[:8], ">\n"},
		{"x ", token[:6], "[… line 1 is cut"},
		{"x ", token[:11], ""},
		{"", encoded[:20], "\n", encoded[20:40], ""},
	} {
		want := ""
		for i, part := range parts {
			if i%2 == 1 {
				part = v.standIn(part)
			}
			want += part
		}
		text := strings.Join(parts, "")
		if got := v.Mask(text); got != want || v.Export(text) != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// The rate stands in docs/evaluation.md.
func TestRandomSecretsAreMaskedWhereverTheyAreWrapped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	leaks := 0
	all := 0
	for _, alphabet := range []string{mixed + digits, digits + "abcdef", mixed + digits + "+/", mixed + digits + "-_", mixed, small + digits, small + digits + "!@#$%^&*(-_=+)"} {
		for range 100 {
			secret := randomText(random, alphabet, 24+random.IntN(40))
			v := New("").Add("", "", secret)
			for at := 1; at < len(secret); at++ {
				got := v.Mask(secret[:at] + "\n" + secret[at:])
				if shown := len(got) - 1 - standInLen*len(StandIns(got)); shown >= longPiece {
					leaks++
				}
				all++
			}
		}
	}
	t.Logf("%d of %d wraps show %d characters or more", leaks, all, longPiece)
	if leaks*100 > all {
		t.Error("that is over 1%")
	}
}

func TestWhatIsNotSecretInASecretIsShown(t *testing.T) {
	const header = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9"
	for secret, text := range map[string]string{
		"postgresql://app:" + token + "@db7f3a9c2e1b4d.c9akc1q32.invalid:5432/shop_production": "postgresql://app@db7f3a9c2e1b4d.c9akc1q32.invalid:5432/shop_production",
		"sk-ant-api03-" + token:               "keys start with sk-ant-api03-\nsk-ant-api03-…",
		"github_pat_" + token:                 "github_pat_\n",
		"AIzaSy" + token:                      "AIzaSy…",
		"xoxb-2837465019-9182736450-" + token: "xoxb-2837465019-9182736450-",
		"django-insecure-" + token:            "django-insecure-\n",
		token + "ProductionDatabase":          "ProductionDatabase\nDatabase\n",
		header + "." + token + "." + token:    "the header is " + header + ".\n",
		"correct horse battery staple":        "a correct horse battery\nstaple\n",
		"correct-horse-battery-staple-42":     "correct-horse-battery\nbattery-staple-42\n",
		"CorrectHorseBatteryStaple2031!":      "CorrectHorseBattery\nBatteryStaple2031\n",
		"0123456789abcdef0123456789abcdef":    `hex := "0123456789abcdef"`,
		"-----BEGIN RSA PRIVATE KEY-----\n" + token + "\n-----END RSA PRIVATE KEY-----": "-----BEGIN RSA PRIVATE KEY-----\n-----END RSA PRIVATE KEY-----",
		"AccountName=shop;AccountKey=" + token + ";EndpointSuffix=core.windows.net":     "AccountName=shop;AccountKey=\n;EndpointSuffix=core.windows.net",
		"MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" + token:                                      "MIIBIjANBgkqhkiG9w0BAQEFAAOC",
		"MHcCAQEE" + token: "-----BEGIN PUBLIC KEY-----\nMFkw" + token + "\n-----END PUBLIC KEY-----\nssh-rsa AAAAB3" + token,
		token:              "a " + token[:8] + " b " + token[24:] + " c\n" + token[10:18] + "\n",
	} {
		v := New("").Add("", "", secret)
		if got := v.Mask(text); got != text {
			t.Errorf("with %q, got %q", secret, got)
		}
		if piece := token[2:30]; strings.Contains(secret, token) && v.Mask(piece) != v.standIn(piece) {
			t.Errorf("with %q, a piece became %q", secret, v.Mask(piece))
		}
	}
}

func TestThePiecesOfARevealedSecretAreShownButNotExported(t *testing.T) {
	v := New(t.TempDir()).Add("", "", token)
	if err := v.Reveal(v.standIn(token), true); err != nil {
		t.Fatal(err)
	}
	if piece := token[:20]; v.Mask(piece) != piece || v.Export(piece) == piece {
		t.Errorf("got %q and %q", v.Mask(piece), v.Export(piece))
	}
}

func TestAPiecesStandInGivesBackOnlyThatPiece(t *testing.T) {
	v := New("").Add("", "", token)
	path := t.TempDir() + "/f"
	write := func(held, content string) (string, error) {
		os.WriteFile(path, []byte(held), 0o600)
		c := &hame.Call{Tool: &hame.Tool{Name: "write"}, Access: []session.Access{{Kind: session.Write, Target: path}}}
		c.Args, _ = json.Marshal(map[string]string{"content": content})
		restored, err := v.restore(c)
		if err != nil {
			return "", err
		}
		in, err := hame.Args[struct{ Content string }](restored)
		return in.Content, err
	}
	wrapped := token[:20] + "\n" + token[20:] + "\n" + token
	if got, err := write(wrapped, v.Mask(wrapped)); got != wrapped {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := write(token, v.Mask(token[:20])); err == nil {
		t.Errorf("a piece of what the file holds whole became %q", got)
	}
	if got, err := write(token[:20], v.Mask(token)); err == nil {
		t.Errorf("a file that holds a piece got %q", got)
	}
}

func FuzzPieces(f *testing.F) {
	f.Add("https://a:"+token+"@b/eyJ.c.d", "-----BEGIN CERTIFICATE-----"+token[:9])
	f.Fuzz(func(t *testing.T, secret, text string) {
		var p pieces
		p.add(secret)
		text += secret[len(secret)/3:]
		for _, m := range p.find(text)[secret] {
			if m.Start < 0 || m.End-m.Start < shortPiece || m.End > len(text) {
				t.Fatalf("%+v in %q", m, text)
			}
		}
	})
}

func BenchmarkMask(b *testing.B) {
	source, _ := os.ReadFile("vault.go")
	for _, count := range []int{10, 1000} {
		random := rand.New(rand.NewPCG(1, 2))
		v := New("")
		for range count {
			v.Add("", "", randomText(random, mixed+digits, 40))
		}
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			b.SetBytes(int64(len(source)))
			for b.Loop() {
				v.Mask(string(source))
			}
		})
	}
}
