package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/model/schema"
)

type order struct {
	Name  string   `json:"name"`
	Count int      `json:"count,omitempty"`
	Rush  bool     `json:"rush,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

func TestASchemaIsOfAnObjectAndHasNoListOfTypes(t *testing.T) {
	raw, err := schema.For[order]()
	testkit.Must(t, err)
	testkit.InOrder(t, string(raw), `"tags":{"type":"array"`, `"required":["name"]`)
	if _, err := schema.For[[]order](); err == nil {
		t.Error("a list was taken as a tool's arguments")
	}
}

func TestArgumentsAreRepairedOnlyWhereTheyCanMeanOneThing(t *testing.T) {
	raw, err := schema.For[order]()
	testkit.Must(t, err)
	checker, err := schema.Compile(raw)
	testkit.Must(t, err)
	const refused = ""
	for given, want := range map[string]string{
		`{"name": "a"}`:                           `{"name": "a"}`,
		`{"name":"a","count":null}`:               `{"name":"a"}`,
		`{"name":"7","count":"7","rush":"true"}`:  `{"count":7,"name":"7","rush":true}`,
		`{"name":"a","count":"9007199254740993"}`: `{"count":9007199254740993,"name":"a"}`,
		`{"name":null}`:                           refused,
		`{"name":"a","count":"seven"}`:            refused,
		`{"name":"a","count":"1.5"}`:              refused,
		`{"name":"a","cuont":1}`:                  refused,
	} {
		got, err := checker.Args(json.RawMessage(given))
		if (err != nil) != (want == refused) || err == nil && string(got) != want {
			t.Errorf("%s gives %s, %v; want %q", given, got, err, want)
		}
	}
}

func TestAnyDraftCompilesButNoRemoteReference(t *testing.T) {
	checker, err := schema.Compile(json.RawMessage(`{"$schema":"http://json-schema.org/draft-04/schema","items":{"anyOf":[{"type":"str"}]}}`))
	testkit.Must(t, err)
	testkit.Equal(t, checker.UnknownType(), "str")
	_, err = schema.Compile(json.RawMessage(`{"$ref":"http://127.0.0.1/other.json"}`))
	if err == nil || !strings.Contains(err.Error(), "no loader") {
		t.Errorf("a remote reference gives %v", err)
	}
}

func TestAFieldTaggedAsAStringIsAskedForAsOne(t *testing.T) {
	type line struct {
		ID int64 `json:"id,string"`
	}
	type invoice struct{ Lines []*line }
	raw, err := schema.For[invoice]()
	testkit.Equal(t, err, nil)
	checker, err := schema.Compile(raw)
	testkit.Equal(t, err, nil)
	encoded, _ := json.Marshal(invoice{[]*line{{7}}})
	testkit.Equal(t, checker.Check(encoded), nil)
	if checker.Check([]byte(`{"Lines":[{"id":7}]}`)) == nil {
		t.Error("a number fits, which cannot be decoded")
	}
}

func TestJSONIsFoundUnlessItIsPartOfASentence(t *testing.T) {
	for answer, want := range map[string]string{
		"See {this}:\n```json\n{\"a\":1}\n```":   `{"a":1}`,
		`Here it is: [1, 2].`:                    `[1, 2]`,
		"I found two.\r\n[1, 2]\r\nThat is all.": `[1, 2]`,
		`I cannot answer {"ok":true}.`:           `I cannot answer {"ok":true}.`,
		`{"ok":true} would be a lie.`:            `{"ok":true} would be a lie.`,
		` No {JSON} here. `:                      `No {JSON} here.`,
	} {
		testkit.Equal(t, schema.Extract(answer), want)
	}
}

func TestASchemaMayReferToItselfOnlyFromDeeperInTheValue(t *testing.T) {
	for raw, endless := range map[string]bool{
		`{"$ref":"#"}`:      true,
		`{"\u0024REF":"#"}`: true,
		`{"properties":{"a":{"$ref":"#/$defs/b~1c"}},"$defs":{"b/c":{"anyOf":[{"$ref":"#/properties/a"}]}}}`: true,
		`{"$anchor":"a","not":{"$ref":"#a"}}`:                                                                      true,
		`{"$dynamicAnchor":"a","if":{"$dynamicRef":"#a"}}`:                                                         true,
		`{"$id":"https://example.com/a","allOf":[{"$ref":"a"}]}`:                                                   true,
		`{"properties":{"next":{"$ref":"#"}},"items":{"$ref":"#"}}`:                                                false,
		`{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/a"}],"$defs":{"a":{}}}`:                                   false,
		`{"$id":"https://example.com/a","$ref":"b","$defs":{"b":{"$id":"b","$ref":"#/$defs/b","$defs":{"b":{}}}}}`: false,
	} {
		_, err := schema.Compile([]byte(raw))
		if (err != nil) != endless || endless && !strings.Contains(err.Error(), "refers to itself") {
			t.Errorf("%s: %v", raw, err)
		}
	}
}

func FuzzASchemaThatCompilesCanJudge(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"anyOf":[{"$ref":"#"}]}}}`, `{"a":{"a":"1"}}`)
	f.Add(`{"items":{"$ref":"#/not"}}`, `[1]`)
	f.Add(`{"prefixItems":[{"$ref":"#/prefixItems/+0"}]}`, `[1]`)
	f.Add(`{"$id":"http://a/b","$dynamicAnchor":"c","items":{"$dynamicRef":"#c"},"not":{"$anchor":"d"}}`, `[[1]]`)
	f.Fuzz(func(t *testing.T, raw, args string) {
		checker, err := schema.Compile([]byte(raw))
		if err != nil {
			return
		}
		if repaired, err := checker.Args([]byte(args)); err == nil && checker.Check(repaired) != nil {
			t.Errorf("%s was passed on as %s", args, repaired)
		}
	})
}
