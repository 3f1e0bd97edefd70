package secrets

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSecretsGoAndJSONStaysValid(t *testing.T) {
	remove := All([]string{`pa"ss<word>1`, "none"})
	body := strings.Repeat("a1B2", 9)
	for _, secret := range []string{
		`pa"ss<word>1`, "line\nsk-" + body, "ghp_" + body, "Authorization: Bearer " + body, `DB_PASSWORD="` + body + `"`,
		"password: " + body, `{"api_key": "` + body + `"}`, "aws_secret_access_key = wJalrXUtnFEMI/" + body, "X-Api-Key: 9" + body,
		"postgres://me:" + body + "@db/x", "-----BEGIN RSA PRIVATE KEY-----\n" + body + "\n-----END RSA PRIVATE KEY-----",
	} {
		encoded, _ := json.Marshal("none of " + secret + " here")
		var got string
		if err := json.Unmarshal([]byte(remove(string(encoded))), &got); err != nil {
			t.Fatal(err)
		}
		for _, got := range []string{got, remove("none of " + secret + " here")} {
			if strings.Contains(got, body) || strings.Contains(got, "word>") || !strings.HasPrefix(got, "none of ") || !strings.HasSuffix(got, " here") {
				t.Errorf("%q became %q", secret, got)
			}
		}
	}
	if plain := "the task-list-for-the-whole-project at https://example.com:8080/a@b, token = next_token(), \"token\": 123456789"; remove(plain) != plain {
		t.Error(remove(plain))
	}
}
