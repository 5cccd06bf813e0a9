package prompt_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/belay/belay/internal/agent/prompt"
	"github.com/belay/belay/internal/task"
)

func schemaOf(t *testing.T, role task.Role, offer ...task.Action) (json.RawMessage, *jsonschema.Schema) {
	t.Helper()
	raw, err := prompt.Schema(role, offer...)
	if err != nil {
		t.Fatal(err)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		t.Fatal(err)
	}
	return raw, &schema
}

func validate(t *testing.T, role task.Role, result string, offer ...task.Action) error {
	t.Helper()
	_, schema := schemaOf(t, role, offer...)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := json.Unmarshal([]byte(result), &value); err != nil {
		t.Fatalf("%s: %v", result, err)
	}
	return resolved.Validate(value)
}

func wantAccepted(t *testing.T, role task.Role, result string, offer ...task.Action) {
	t.Helper()
	if err := validate(t, role, result, offer...); err != nil {
		t.Errorf("the %s's schema refuses %s: %v", role, result, err)
	}
	var err error
	switch {
	case role.Judges():
		_, err = task.ParseVerdict([]byte(result))
	case role.Manages():
		_, err = task.ParseDecision(offer, []byte(result))
	case role == task.Librarian:
		_, err = task.ParseLibrarianResult([]byte(result))
	default:
		_, err = task.ParseSubmission(role, []byte(result))
	}
	if err != nil {
		t.Errorf("the %s's parser refuses %s: %v", role, result, err)
	}
}

func TestSchemaGolden(t *testing.T) {
	for _, role := range []task.Role{task.Librarian, task.Researcher, task.Planner, task.Worker, task.Reviewer, task.Coordinator, task.Overseer} {
		raw, _ := schemaOf(t, role, fullOffer(role)...)
		var indented bytes.Buffer
		if err := json.Indent(&indented, raw, "", "  "); err != nil {
			t.Fatal(err)
		}
		golden(t, string(role)+".schema.json", indented.String()+"\n")
	}
}

func TestEveryFieldIsDescribed(t *testing.T) {
	var walk func(*jsonschema.Schema)
	walk = func(object *jsonschema.Schema) {
		for name, field := range object.Properties {
			if field.Description == "" {
				t.Errorf("%s has no description", name)
			}
			if field.Items != nil {
				walk(field.Items)
			}
		}
	}
	for _, role := range append(task.Stages(), task.Levels()...) {
		_, schema := schemaOf(t, role, fullOffer(role)...)
		walk(schema)
	}
}

func TestDocumentedResultsAreAccepted(t *testing.T) {
	submissions := []string{
		`{"status":"done","summary":"…","body":"Markdown","approach":"one line that names the method"}`,
		`{"status":"blocked","summary":"…","approach":"…","evidence":"the exact error"}`,
		`{"status":"lost","summary":"…","questions":["…"]}`,
		`{"status":"done","summary":"…","body":"…","approach":null,"questions":null,"checks":null,"setup":null,"cost_usd":0.1}`,
		`{"status":"done","summary":"…","body":"…","checks":[{"name":"api","run":"go test ./...","dir":null,"paths":["api/**"],"timeout":"5m","x":1}]}`,
	}
	verdicts := []string{
		`{"verdict":"approve","summary":"…"}`,
		`{"verdict":"reject","summary":"…","findings":[{"where":"file:line or section","problem":"…","expected":"…"}]}`,
		`{"verdict":"approve","summary":"…","findings":null,"cost_usd":0.1}`,
		`{"verdict":"reject","summary":"…","findings":[{"where":"a","problem":"b","expected":null,"severity":null,"x":1}]}`,
	}
	for _, role := range task.Stages() {
		own, foreign := submissions, verdicts
		if role.Judges() {
			own, foreign = verdicts, submissions
		}
		for _, result := range own {
			wantAccepted(t, role, result)
		}
		for _, result := range append(foreign, `{"status":"ok","verdict":"ok","summary":"…"}`, `{"status":"done","verdict":"approve","summary":null}`) {
			if validate(t, role, result) == nil {
				t.Errorf("the %s's schema accepts %s", role, result)
			}
		}
	}
}

func TestExamplesInPromptsAreAccepted(t *testing.T) {
	example := regexp.MustCompile("(?m)^```json\n(.*)\n```$")
	for name, s := range cases(verbatim) {
		matches := example.FindAllStringSubmatch(render(t, s), -1)
		if len(matches) < 2 {
			t.Errorf("%s has %d examples", name, len(matches))
		}
		for _, match := range matches {
			wantAccepted(t, s.brief.Role, match[1], s.brief.Offer...)
		}
	}
}

func TestAVerdictHasAnswersOnlyWhereThereAreFlags(t *testing.T) {
	plain, _ := schemaOf(t, task.Reviewer)
	flagged, err := prompt.SchemaFor(task.Brief{Role: task.Reviewer, Proof: &task.ProofReport{Flags: []task.Flag{{}}}})
	if err != nil || bytes.Contains(plain, []byte(`"answers"`)) || !bytes.Contains(flagged, []byte(`"harmless":{"type":["null","boolean"]`)) {
		t.Errorf("%v: got\n%s\nand with flags\n%s", err, plain, flagged)
	}
}
