package provider_test

import (
	"encoding/json"
	"testing"

	"github.com/hame/hame/llm/provider"
)

func TestATemplateThatCannotShowCallsGetsNoNativeTools(t *testing.T) {
	for caps, noTools := range map[string]bool{
		`{"supports_tools":true,"supports_tool_calls":true}`:  false,
		`{"supports_tools":true,"supports_tool_calls":false}`: true,
		`{"supports_tools":false,"supports_tool_calls":true}`: true,
		`{}`: false,
	} {
		url := serve(t, map[string][]string{"/props": {`{"default_generation_settings":{"n_ctx":8000},"chat_template_caps":` + caps + `}`}})
		if got := open(t, "llamacpp/m", provider.Config{BaseURL: url}).Info().NoTools; got != noTools {
			t.Errorf("with %s NoTools is %v", caps, got)
		}
	}
}

func TestAModelOfFewParametersIsSmallUnlessTheSettingsDisagree(t *testing.T) {
	for count, want := range map[string]string{"3075098624": "small", "4022468096": "small", "8190735360": "", "0": ""} {
		url := serve(t, map[string][]string{
			"/props":     {`{"default_generation_settings":{"n_ctx":8000}}`},
			"/v1/models": {`{"data":[{"id":"m","meta":{"n_params":` + count + `}}]}`},
			"/api/ps":    {`{"models":[{"name":"m","context_length":8000}]}`},
			"/api/show":  {`{"model_info":{"general.parameter_count":` + count + `}}`},
		})
		for _, name := range []string{"llamacpp/m", "ollama/m"} {
			cfg := provider.Config{BaseURL: url}
			if got := open(t, name, cfg).Info().Capability; got != want {
				t.Errorf("%s with %s parameters is %q", name, count, got)
			}
			cfg.Models = map[string]json.RawMessage{name: []byte(`{"capability":"strong"}`)}
			if got := open(t, name, cfg).Info().Capability; got != "strong" {
				t.Errorf("%s with %s parameters is %q in spite of the settings", name, count, got)
			}
		}
	}
}
