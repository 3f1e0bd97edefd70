package secrets

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/text/credential"
)

const (
	// Prefix begins each stand-in. Eight hexadecimal digits and "]" follow.
	Prefix     = "[redacted:"
	standInLen = len(Prefix) + 9
	// minLength keeps plain words, such as a key of "none", in the text.
	minLength = 6
	maxKnown  = 5000
)

// Secret describes one, without its value.
type Secret struct {
	StandIn  string `json:"stand_in"`
	Name     string `json:"name"`
	Source   string `json:"source"`
	Revealed bool   `json:"revealed"`
}

// Vault knows secrets by their values, and learns each that it finds. It is safe for
// concurrent use.
type Vault struct {
	dir string
	key func() []byte
	// explained is set once the model has been told what a stand-in is.
	explained atomic.Bool

	mu     sync.Mutex
	known  map[string]Secret // By value.
	pieces pieces
	// public are values that the model or the user wrote, and so are not hidden from them.
	public map[string]bool
	files  files
}

// New returns a vault that reads the secret files of some folders when it is first
// used. data is hame's data folder; without one, stand-ins differ from vault to vault.
func New(data string, folders ...string) *Vault {
	v := &Vault{known: map[string]Secret{}, public: map[string]bool{}, files: files{roots: slices.Compact(folders), read: map[string]fileStamp{}}}
	if data != "" {
		v.dir = filepath.Join(data, "secrets")
	}
	v.key = sync.OnceValue(v.loadKey)
	return v
}

// loadKey returns this user's key for stand-ins. A plain hash would let whoever sees
// a stand-in test guesses at a password.
func (v *Vault) loadKey() []byte {
	fresh := []byte(rand.Text())
	if v.dir == "" {
		return fresh
	}
	path := v.dir + "/key"
	if _, err := os.Stat(path); err != nil && os.MkdirAll(v.dir, 0o700) == nil {
		// A link fails if another process was first, and never shows half a key.
		temp := path + "-" + string(fresh[:8])
		if os.WriteFile(temp, fresh, 0o600) == nil {
			os.Link(temp, path)
		}
		os.Remove(temp)
	}
	if key, _ := os.ReadFile(path); len(key) > 0 {
		return key
	}
	return fresh
}

func (v *Vault) standIn(value string) string {
	hash := hmac.New(sha256.New, v.key())
	hash.Write([]byte(value))
	return fmt.Sprintf("%s%.4x]", Prefix, hash.Sum(nil))
}

// Add makes values known, whatever they look like.
func (v *Vault) Add(name, source string, values ...string) *Vault {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, value := range values {
		v.add(name, source, value)
	}
	return v
}

// add also knows a value as it looks in JSON, in an address, in Base64, and as a tool shows UTF-16.
func (v *Vault) add(name, source, value string) {
	if _, ok := v.known[value]; ok || len(value) < minLength || len(v.known) >= maxKnown {
		return
	}
	v.known[value] = Secret{Name: name, Source: source}
	v.pieces.add(value)
	// Base64's last characters depend on what follows the value.
	encoded := base64.StdEncoding.EncodeToString([]byte(value[:len(value)/3*3]))
	for _, form := range []string{inJSON(value), url.QueryEscape(value), encoded, strings.Join(strings.Split(value, ""), "\u2400")} {
		if _, ok := v.known[form]; !ok {
			v.known[form] = Secret{Name: name}
		}
	}
}

func inJSON(value string) string {
	quoted, _ := json.Marshal(value)
	return string(quoted[1 : len(quoted)-1])
}

// AddEnvironment makes the secrets in variables known.
func (v *Vault) AddEnvironment(env []string) *Vault {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		v.Add(name, "the environment", credential.InVariable(name, value)...)
	}
	return v
}

// matches returns where a text has secrets, and learns those that are new. It takes in
// the pieces of those that are not spared. A piece's stand-in is made from its own
// text, so it never turns back into more than that.
func (v *Vault) matches(text string, spare func(standIn string) bool) []credential.Match {
	found := credential.Find(text)
	v.mu.Lock()
	defer v.mu.Unlock()
	found = slices.DeleteFunc(found, func(m credential.Match) bool { return v.public[text[m.Start:m.End]] })
	for _, m := range found {
		v.add(m.Name, "output", strings.Clone(text[m.Start:m.End]))
	}
	for value := range v.known {
		found = append(found, occurrences(text, value)...)
	}
	for secret, pieces := range v.pieces.find(text) {
		if !spare(v.standIn(secret)) {
			found = append(found, pieces...)
		}
	}
	return credential.Tidy(found)
}

func spareNone(string) bool { return false }

// occurrences passes over a short value inside a longer word, where it is chance.
func occurrences(text, value string) (found []credential.Match) {
	const unmistakable = 12
	inWord := func(i int) bool { return 0 <= i && i < len(text) && credential.IsWordByte(text[i]) }
	for from := 0; ; {
		i := strings.Index(text[from:], value)
		if i < 0 {
			return found
		}
		start := from + i
		from = start + len(value)
		if len(value) >= unmistakable || !inWord(start-1) && !inWord(from) {
			found = append(found, credential.Match{Start: start, End: from})
		}
	}
}

// Mask replaces each secret by its stand-in, unless the user has revealed it.
func (v *Vault) Mask(text string) string {
	v.Refresh()
	return v.replace(text, v.isRevealed)
}

func (v *Vault) replace(text string, spare func(standIn string) bool) string {
	if len(text) < minLength {
		return text
	}
	// Colour can split a value, as grep's does. Text with a secret in it then goes without.
	if strings.Contains(text, "\x1b[") {
		if plain := ansi.Strip(text); !strings.Contains(plain, "\x1b[") && v.matches(plain, spare) != nil {
			text = plain
		}
	}
	var masked strings.Builder
	done := 0
	for _, m := range v.matches(text, spare) {
		if standIn := v.standIn(text[m.Start:m.End]); !spare(standIn) {
			masked.WriteString(text[done:m.Start] + standIn)
			done = m.End
		}
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}

// Export is Mask for what leaves the machine, revealed or not. JSON stays valid.
func (v *Vault) Export(text string) string {
	v.Refresh()
	mask := func(s string) string { return v.replace(s, spareNone) }
	if strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text)) {
		return mapStrings(text, func(key, s string) string {
			if key != "" && credential.Named(key, s) {
				return v.standIn(s)
			}
			return mask(s)
		})
	}
	return mask(text)
}

// mapStrings changes the strings of valid JSON. key is the name of a string that is a field's value.
func mapStrings(text string, change func(key, s string) string) string {
	var out strings.Builder
	previous := ""
	for {
		start := strings.IndexByte(text, '"')
		if start < 0 {
			return out.String() + text
		}
		end := start + 1
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		literal := text[start : end+1]
		var s string
		json.Unmarshal([]byte(literal), &s) // The whole is valid.
		if strings.TrimSpace(text[:start]) != ":" {
			previous = ""
		}
		if changed := change(previous, s); changed != s {
			quoted, _ := json.Marshal(changed)
			literal = string(quoted)
		}
		out.WriteString(text[:start] + literal)
		previous = s
		text = text[end+1:]
	}
}

// List returns the secrets of the environment and the files, by source and name.
func (v *Vault) List() []Secret {
	v.mu.Lock()
	v.refreshFiles()
	known := maps.Clone(v.known)
	v.mu.Unlock()
	all := []Secret{}
	for value, s := range known {
		if s.Source != "" {
			s.StandIn = v.standIn(value)
			s.Revealed = v.isRevealed(s.StandIn)
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b Secret) int {
		return strings.Compare(a.Source+"\x00"+a.Name+a.StandIn, b.Source+"\x00"+b.Name+b.StandIn)
	})
	return all
}

// StandIns returns those in a text.
func StandIns(text string) (all []string) {
	for {
		i := strings.Index(text, Prefix)
		if i < 0 || len(text) < i+standInLen {
			return all
		}
		if s := text[i : i+standInLen]; strings.TrimLeft(s[len(Prefix):], "0123456789abcdef") == "]" {
			all = append(all, s)
		}
		text = text[i+len(Prefix):]
	}
}
