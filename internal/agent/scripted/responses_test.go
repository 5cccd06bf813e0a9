package scripted_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay/belay/internal/agent/scripted"
)

func TestResponsesRules(t *testing.T) {
	const user = `{"role":"user","content":"hi"}`
	format := func(rest string) string {
		return `"input":[` + user + `],"text":{"format":{"type":"json_schema","name":"r","strict":true,` +
			`"schema":{"type":"object","properties":{"a":{"type":"string"}},` + rest + `}}}`
	}
	for fields, want := range map[string]string{
		format(`"required":["a"],"additionalProperties":false`):                    "",
		format(`"required":["a"]`):                                                 "additionalProperties",
		format(`"additionalProperties":false`):                                     "in required",
		`"input":[` + user + `,{"type":"function_call","call_id":"c","name":"f"}]`: "has no result",
		`"input":[` + user + `,{"type":"function_call_output","call_id":"c"}]`:     "has no call",
	} {
		model, err := scripted.Serve(func(scripted.Call) scripted.Reply { return scripted.Reply{Text: "ok"} })
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(model.Close)
		resp, err := http.Post(model.URL+"/v1/responses", "application/json", strings.NewReader(`{"model":"m",`+fields+`}`))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		got := strings.Join(model.Violations(), "\n")
		if (resp.StatusCode == http.StatusOK) != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %d %q, want %q", fields, resp.StatusCode, got, want)
		}
	}
}
