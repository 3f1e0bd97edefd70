package mcpconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/text/charset"
)

// Entry is a server as it is written. It has the fields of every agent's shape.
type Entry struct {
	Type, Transport, Cwd, EnvFile, HeadersHelper string
	URL, HTTPURL, ServerURL                      string
	Command, Args                                words
	Env, Environment, Headers                    values
	OAuth, Timeout                               json.RawMessage
	Enabled                                      *bool
	Disabled                                     bool

	Tools, AllowedTools, IncludeTools, DisabledTools, ExcludeTools words

	CodexOnly       words       `json:"enabled_tools"`
	CodexExcept     words       `json:"disabled_tools"`
	CodexHeaders    values      `json:"http_headers"`
	CodexEnvHeaders values      `json:"env_http_headers"`
	CodexBearer     string      `json:"bearer_token_env_var"`
	CodexStart      json.Number `json:"startup_timeout_sec"`
	CodexCall       json.Number `json:"tool_timeout_sec"`
}

// word is a string, or a number or boolean that was meant as one.
func word(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

// words is a list, or one word alone. An object is no list, and is passed over.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) != nil && data[0] != '{' {
		list = []json.RawMessage{data}
	}
	if list != nil {
		*w = words{}
	}
	for _, item := range list {
		*w = append(*w, word(item))
	}
	return nil
}

type values map[string]string

func (v *values) UnmarshalJSON(data []byte) error {
	var all map[string]json.RawMessage
	if json.Unmarshal(data, &all) != nil {
		return errors.New("env and headers should be objects of names and values")
	}
	*v = values{}
	for name, value := range all {
		(*v)[name] = word(value)
	}
	return nil
}

func (l *loader) read(f *settings.File, name string, raw json.RawMessage) Server {
	s := Server{Launch: Launch{Name: name}, Source: f.Path}
	var e Entry
	err := json.Unmarshal(raw, &e)
	e.URL = cmp.Or(e.HTTPURL, e.URL, e.ServerURL)
	s.Target = cmp.Or(strings.Join(slices.Concat(e.Command, e.Args), " "), e.URL)
	switch {
	case e.Disabled || e.Enabled != nil && !*e.Enabled:
		s.Off = "disabled"
		s.Why = "in " + f.Path
	case !f.Trusted:
		s.Off = "untrusted"
		s.Why = "read " + f.Path + ", then run `hame trust`"
	case err == nil:
		err = l.fill(&s, e, f)
	}
	if s.Off == "" && err != nil {
		s.Off = "invalid"
		s.Why = err.Error()
	}
	return s
}

func (l *loader) fill(s *Server, e Entry, f *settings.File) error {
	v := &variables{loader: l, file: f, env: l.settings.Env(f.Project && f.Plugin == "")}
	maps.Copy(v.env, f.Variables)
	s.Commands = strings.Contains(f.Path, "/.pi/")
	s.Only = firstOf(e.CodexOnly, e.AllowedTools, e.IncludeTools, e.Tools)
	s.Except = slices.Concat(e.CodexExcept, e.DisabledTools, e.ExcludeTools)
	s.StartTimeout, s.CallTimeout = e.timeouts(s.Commands)
	s.Dir = l.inWorkspace(v.path(e.Cwd))
	var err error
	switch kind := strings.ToLower(cmp.Or(e.Type, e.Transport)); {
	case kind == "ws" || kind == "sdk":
		return fmt.Errorf("the type %q is not supported; use stdio, http or sse", kind)
	case len(e.Command) > 0 && e.Command[0] != "" && (e.URL == "" || kind == "stdio" || kind == "local"):
		err = v.local(s, e)
	case e.URL != "":
		s.SSE = kind == "sse"
		err = v.remote(s, e)
	default:
		return errors.New("it has neither a command nor a url")
	}
	if v.missing != nil {
		slices.Sort(v.missing)
		return fmt.Errorf("it needs the environment variable %s, which is not set", strings.Join(slices.Compact(v.missing), " and "))
	}
	return err
}

func (l *loader) inWorkspace(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.settings.Workspace, path)
}

func firstOf(lists ...words) []string {
	if i := slices.IndexFunc(lists, func(list words) bool { return list != nil }); i >= 0 {
		return lists[i]
	}
	return nil
}

// timeouts are in seconds for Pi and Codex, and else in milliseconds.
func (e Entry) timeouts(inSeconds bool) (start, call time.Duration) {
	var ms struct{ Startup, Execution float64 }
	if json.Unmarshal(e.Timeout, &ms) != nil && json.Unmarshal(e.Timeout, &ms.Execution) == nil {
		if inSeconds {
			ms.Execution *= 1000
		} else if ms.Execution < 1000 {
			ms.Execution = 0
		}
	}
	duration := func(ms float64) time.Duration { return time.Duration(min(max(ms, 0), 24*3600e3)) * time.Millisecond }
	codexStart, _ := e.CodexStart.Float64() // absent is 0
	codexCall, _ := e.CodexCall.Float64()
	return duration(cmp.Or(codexStart*1000, ms.Startup)), duration(cmp.Or(codexCall*1000, ms.Execution))
}

func (v *variables) local(s *Server, e Entry) (err error) {
	s.Command = v.path(e.Command[0])
	s.Env = maps.Clone(v.env)
	for _, arg := range slices.Concat(e.Command[1:], e.Args) {
		s.Args = append(s.Args, v.path(arg))
	}
	if e.EnvFile != "" {
		err = readEnvFile(v.inWorkspace(v.path(e.EnvFile)), s.Env)
	}
	maps.Copy(s.Env, v.all(e.Environment))
	maps.Copy(s.Env, v.all(e.Env))
	return err
}

func readEnvFile(path string, into map[string]string) error {
	content, err := settings.ReadFile(path, settings.MaxSize)
	for line := range strings.Lines(charset.Decode(content)) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		value = strings.TrimSpace(value)
		if len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[len(value)-1] == value[0] {
			value = value[1 : len(value)-1]
		}
		if ok && !strings.HasPrefix(name, "#") {
			into[strings.TrimSpace(name)] = value
		}
	}
	return err
}

func (v *variables) remote(s *Server, e Entry) error {
	s.URL = v.address(e.URL)
	s.Headers = v.all(e.Headers)
	s.HeadersHelper = e.HeadersHelper
	maps.Copy(s.Headers, v.all(e.CodexHeaders))
	for header, variable := range e.CodexEnvHeaders {
		s.Headers[header] = v.getenv(variable)
	}
	if e.CodexBearer != "" {
		s.Headers["Authorization"] = "Bearer " + v.lookUp(e.CodexBearer)
	}
	s.OAuth.Off = string(e.OAuth) == "false"
	if len(e.OAuth) > 0 && e.OAuth[0] == '{' {
		if err := json.Unmarshal(e.OAuth, &s.OAuth); err != nil {
			return fmt.Errorf("oauth: %w", err)
		}
		if err := v.login(&s.OAuth); err != nil {
			return fmt.Errorf("oauth: %w", err)
		}
	}
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("its url should start with http:// or https://")
	}
	return nil
}

func (v *variables) login(o *OAuth) error {
	fields := []*string{&o.ClientID, &o.ClientSecret, &o.Issuer, &o.PrivateKey}
	p := o.IdentityProvider
	if p != nil {
		fields = append(fields, &p.Issuer, &p.ClientID, &p.ClientSecret, &p.IDToken)
	}
	for _, field := range fields {
		*field = v.expand(*field)
	}
	switch {
	case o.Asserts() && (o.Issuer == "" || o.ClientID == ""):
		return errors.New("privateKey and identityProvider need issuer and clientId too")
	case p != nil && (p.Issuer == "" || p.ClientID == "" || p.IDToken == ""):
		return errors.New("identityProvider needs issuer, clientId and idToken")
	}
	return nil
}
