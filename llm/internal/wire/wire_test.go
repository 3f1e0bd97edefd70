package wire

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/llm"
)

func TestFailuresAreSorted(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		class  llm.Class
		window int
	}{
		{429, `{"error":{"type":"insufficient_quota","message":"no"}}`, llm.Final, 0},
		{429, `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, llm.Final, 0},
		{429, `{"error":{"message":"slow down: 3 images a minute"}}`, llm.Retry, 0},
		{429, `{"error":{"message":"You exceeded your current quota, please check your plan"}}`, llm.Final, 0},
		{429, `{"error":{"message":"You exceeded your current quota","details":[{"quotaId":"RequestsPerMinute"}]}}`, llm.Retry, 0},
		{429, `{"error":"Your team is out of credits"}`, llm.Final, 0},
		{0, `{"error":{"type":"overloaded_error"}}`, llm.Retry, 0},
		{0, `{"code":"context_length_exceeded"}`, llm.Overflow, 0},
		{502, `<html>Bad gateway</html>`, llm.Retry, 0},
		{400, `{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9,"n_ctx":8192}}`, llm.Overflow, 8192},
		{400, `{"message":"This model's maximum context length is 131,072 tokens"}`, llm.Overflow, 131072},
		{400, `{"error":"prompt is too long: 9 tokens \u003e 200000 maximum"}`, llm.Overflow, 200000},
		{500, `{"error":"Context length exceeded"}`, llm.Overflow, 0},
		{422, "{\"error\":\"`inputs` tokens + `max_new_tokens` must be <= 6000. Given: 7000\"}", llm.Overflow, 6000},
		{422, "{\"error\":\"`inputs` must have less than 4096 tokens. Given: 5000\"}", llm.Overflow, 4096},
		{413, `{"error":{"type":"request_too_large"}}`, llm.Overflow, 0},
		{400, `{"error":{"message":"The block is bound to a different conversation"}}`, llm.BadReasoning, 0},
		{403, `{"message":"The request signature does not match"}`, llm.Final, 0},
		{500, `{"error":{"message":"tools param requires --jinja flag"}}`, llm.NoToolSupport, 0},
		{500, `{"error":{"message":"image input is not supported"}}`, llm.BadMedia, 0},
		{400, `{"detail":"Could not process image"}`, llm.BadMedia, 0},
		{400, `{"detail":"unknown field"}`, llm.Final, 0},
	} {
		if e := Failure(c.status, []byte(c.body)); e.Class != c.class || e.Window != c.window || e.Message == "" {
			t.Errorf("%d %s: got %#v", c.status, c.body, e)
		}
	}
	if e := Failure(429, []byte(`[{"error":{"message":"wait","details":[{"retryDelay": "34s"}]}}]`)); e.RetryAfter != 34*time.Second || e.Message != "wait" {
		t.Errorf("got %#v", e)
	}
}

func TestSchemasAreAdapted(t *testing.T) {
	for raw, want := range map[string]string{
		`true`: `{"type":"object","properties":{}}`,
		`{"type":"object","properties":{"z":{},"$ref_":{}}}`:                                   `{"description":"Also has the optional property \"$ref_\": {}","properties":{"z":{}},"type":"object"}`,
		`{"type":"object","properties":{"z":{},"a":{}}}`:                                       `{"type":"object","properties":{"z":{},"a":{}}}`,
		`{"properties":{"a":{"$ref":"#/$defs/l","title":"t"}},"$defs":{"l":{"type":"array"}}}`: `{"properties":{"a":{"items":{},"title":"t","type":"array"}},"type":"object"}`,
		`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}}}]}`:         `{"properties":{"a":{},"b":{}},"required":["a"],"type":"object"}`,
		`{"oneOf":[{"properties":{"a":{"const":1}}},{"properties":{"a":{"const":2}}}]}`:        `{"properties":{"a":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
	} {
		if got := Schema([]byte(raw), SchemaRules{PlainKeys: true}); string(got) != want {
			t.Errorf("%s\ngave %s\nwant %s", raw, got, want)
		}
	}
}

func TestReferencesThatMultiplyStayBounded(t *testing.T) {
	var defs []string
	for i := range 60 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1))
	}
	if got := Schema([]byte(`{"$ref":"#/$defs/d0","$defs":{`+strings.Join(defs, ",")+`}}`), SchemaRules{}); len(got) > 1<<16 {
		t.Errorf("the schema grew to %d bytes", len(got))
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#"},{"required":["a b"],"properties":{"a b":{"type":["array"]}}}]}`)
	f.Fuzz(func(t *testing.T, raw string) {
		var root Object
		if got := Schema([]byte(raw), SchemaRules{PlainKeys: true}); json.Unmarshal(got, &root) == nil && root["type"] != "object" || !json.Valid(got) {
			t.Errorf("got %s", got)
		}
	})
}

func TestRemappedIDsDoNotCollide(t *testing.T) {
	if once := CallID("a.b"); once == CallID("a_b") || once == CallID(once) || CallID("toolu_1") != "toolu_1" {
		t.Errorf("a.b became %s", once)
	}
}

func TestOnlyKnownAuthoritiesAreTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "bundle.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	inFullPool := newTransport([]string{os.DevNull}).(*transport)
	inFullPool.full = server.Client().Transport.(*http.Transport)
	for via, trusted := range map[http.RoundTripper]bool{newTransport([]string{bundle}): true, inFullPool: true, newTransport([]string{os.DevNull}): false} {
		response, err := Client(via).Post(server.URL, "text/plain", strings.NewReader("body"))
		if (err == nil) != trusted || trusted && response.ProtoMajor != 2 {
			t.Fatalf("trusted is %v, but got %v, %v", trusted, response, err)
		}
		if trusted {
			response.Body.Close()
		}
	}
}
