package secrets

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestSecretsGoAndJSONStaysValid(t *testing.T) {
	v := New("").Add("", "", `pa"ss<word>1`, "none")
	body := strings.Repeat("a1B2", 9)
	for _, secret := range []string{`pa"ss<word>1`, "line\nsk-" + body, `DB_PASSWORD="` + body + `"`, `{"api_key": "x` + body + `"}`} {
		encoded, _ := json.Marshal(map[string]string{"text": "none of " + secret + " here", "password": "hunter22"})
		var got map[string]string
		if err := json.Unmarshal([]byte(v.Export(string(encoded))), &got); err != nil {
			t.Fatal(err)
		}
		text := got["text"]
		if strings.Contains(text, body) || strings.Contains(text, "word>") || !strings.HasPrefix(text, "none of ") || !strings.HasSuffix(text, " here") || StandIns(got["password"]) == nil {
			t.Errorf("%q became %q", secret, got)
		}
	}
}

func TestAStandInIsStableForOneUserAndDiffersBetweenUsers(t *testing.T) {
	const text = "PASSWORD=hunter22"
	data := t.TempDir()
	first := New(data).Mask(text)
	if first == text || New(data).Mask(text) != first || New(t.TempDir()).Mask(text) == first || New(data).Mask(first) != first {
		t.Errorf("got %q", first)
	}
}

func TestAFilesValueIsKnownAnywhereHoweverTheFileWasSaved(t *testing.T) {
	const value = "hunter2-9911x"
	for _, content := range []string{
		"DB_PASSWORD=" + value, "\uFEFFDB_PASSWORD=" + value + "\r\n", "export DB_PASSWORD = '" + value + "' # mine\n",
		"\xff\xfe" + strings.Join(strings.Split("DB_PASSWORD="+value+"\n", ""), "\x00") + "\x00",
	} {
		dir := t.TempDir()
		os.MkdirAll(dir+"/apps/api", 0o755)
		os.WriteFile(dir+"/apps/api/.env.local", []byte(content), 0o600)
		got := New("", dir).Mask("got " + value + " and " + base64.StdEncoding.EncodeToString([]byte(value)) + " hun\x1b[31mter\x1b[m2-9911x")
		if len(StandIns(got)) != 3 {
			t.Errorf("with %q: %s", content, got)
		}
	}
}

func TestARevealedSecretReachesTheModelButNoExport(t *testing.T) {
	const text = "PASSWORD=hunter22"
	data := t.TempDir()
	running := New(data)
	masked := running.Mask(text)
	for _, on := range []bool{true, false} {
		if err := New(data).Reveal(StandIns(masked)[0], on); err != nil {
			t.Fatal(err)
		}
		if (running.Mask(text) == text) != on || running.Export(text) != masked {
			t.Errorf("revealed %v: %s", on, running.Mask(text))
		}
	}
}
