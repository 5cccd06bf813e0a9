package prompt

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/belay/belay/internal/task"
)

// descriptions says what each field of a result holds, by its path.
var descriptions = map[string]string{
	"status":                `"done" when you finished, "blocked" when an error stops you, "lost" when you do not understand the task.`,
	"summary":               "The outcome and its reason, in one to three sentences.",
	"body":                  `Markdown. A researcher's or planner's whole document, required with "done". A worker's caveats for the user, if any.`,
	"approach":              "One line that names your method.",
	"evidence":              `Required with "blocked": the command and its exact error.`,
	"questions":             `Required with "lost": what you must know to go on.`,
	"size":                  "Only for a researcher that is asked for it.",
	"commit_message":        "For the whole change: a short imperative subject, a blank line, and why.",
	"replies":               "One for each numbered item of the feedback.",
	"replies.item":          "The item's number.",
	"replies.kind":          `"changed" if your edits do what it asks, "answered" if it needs only words, "declined" if you will not do it.`,
	"replies.text":          "What you did, the answer or the reason, in a few sentences. It is posted on the pull request.",
	"test_changes":          "Existing tests or protected files whose change needs an exception.",
	"test_changes.path":     "A file or glob, relative to the repository's root.",
	"test_changes.reason":   "Why the task cannot be met without changing it.",
	"known_failures":        "Tests or whole checks that already fail on the base commit and are not this task's.",
	"known_failures.test":   "The test's or check's name, exactly as the baseline spells it.",
	"known_failures.reason": "Why the failure has nothing to do with the task.",
	"checks":                "Checks to add, or to replace those of the same name. Only for a project that has none, a change of test runner, or when asked to propose them.",
	"checks.name":           "A short name that no other check has.",
	"checks.run":            "A shell command that exits 0 only when the code is good.",
	"checks.dir":            "The folder to run it in, relative to the repository's root.",
	"checks.paths":          "Globs. When given, the check runs only if a matching file changes.",
	"checks.timeout":        `A duration such as "90s" or "5m".`,
	"setup":                 "A shell command that readies a fresh checkout for the checks. Only when that must change.",

	"verdict":           `"reject" when at least one finding is blocking, otherwise "approve".`,
	"findings":          `What is wrong. Required with "reject". With "approve", only notes.`,
	"findings.where":    "A file:line, or a section of the document.",
	"findings.problem":  "What is wrong there, and how you know.",
	"findings.expected": "What would settle it.",
	"findings.severity": `"blocking" (the default) stops the task. "note" is passed on and stops nothing.`,
	"answers":           "One for each numbered flag.",
	"answers.flag":      "The flag's number.",
	"answers.harmless":  "True only if you have confirmed that the flag shows no fault.",
	"answers.reason":    "How you know, in a sentence.",

	"action":       "What happens next.",
	"reason":       "The root cause and how you know it, in one to three sentences.",
	"instructions": "What the chosen action asks for here, written for an agent that has seen none of this.",
	"pitfalls":     "Mistakes to avoid, one line each.",
	"dropped":      `With "rescope": each thing that the user asked for and the new task leaves out, and why.`,
	"tasks":        "The tasks that the chosen action names or creates.",
	"tasks.id":     "A short name of letters, digits and '-'. That of a new task must be new.",
	"tasks.task":   "A new task's whole text, written for agents that have seen none of this.",
	"tasks.after":  "The ids of the tasks that must land before a new one starts.",

	"lessons":          "What would help another task in this repository. An empty list is a good answer.",
	"lessons.title":    "One line that states the lesson itself.",
	"lessons.body":     "When it applies, what goes wrong, and what works instead, in a few sentences.",
	"lessons.paths":    "The files, folders or globs that it is about, relative to the repository's root.",
	"lessons.keywords": "Ten to fifteen short phrases in which a task that needs this lesson might be worded.",
	"lessons.failures": "The numbers of the failures in the history that this lesson would have prevented.",
}

// foreignFields lists the fields of its result type that are not a role's to give. A schema
// is the start of a request, so the researcher and the planner have the same one: they
// could share nothing in the provider's cache otherwise.
var foreignFields = map[task.Role][]string{
	task.Researcher: {"commit_message"},
	task.Planner:    {"commit_message"},
	task.Worker:     {"size"},

	task.ProjectManager: {"dropped"},
	task.Overseer:       {"dropped"},
}

// Schema returns the JSON Schema of a role's result. It is one flat object,
// because providers refuse a choice at the top; the rules that tie one field to
// another are left to the parsers in package task. A manager's action is one of
// those on offer.
func Schema(role task.Role, offer ...task.Action) (json.RawMessage, error) {
	return SchemaFor(task.Brief{Role: role, Offer: offer})
}

// SchemaFor is Schema for one run. A verdict has answers only where there are flags, since
// a weak model fills in whatever it is offered.
func SchemaFor(brief task.Brief) (json.RawMessage, error) {
	role, offer := brief.Role, brief.Offer
	var result reflect.Type
	switch {
	case role.Produces():
		result = reflect.TypeFor[task.Submission]()
	case role.Judges():
		result = reflect.TypeFor[task.Verdict]()
	case role == task.Librarian:
		result = reflect.TypeFor[task.LibrarianResult]()
	case role.Manages() && len(offer) > 0:
		result = reflect.TypeFor[task.Decision]()
	case role.Manages():
		return nil, fmt.Errorf("the %s was offered no action", role.Label())
	default:
		return nil, fmt.Errorf("role %q has no result schema", role)
	}
	schema, err := jsonschema.ForType(result, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[task.Outcome]():     enum(task.Submitted, task.Blocked, task.Lost),
		reflect.TypeFor[task.VerdictKind](): enum(task.Approved, task.Rejected),
		reflect.TypeFor[task.Size]():        enum(task.Small, task.Large),
		reflect.TypeFor[task.Severity]():    enum(task.Blocking, task.Note),
		reflect.TypeFor[task.ReplyKind]():   enum(task.ReplyChanged, task.ReplyAnswered, task.ReplyDeclined),
		reflect.TypeFor[task.Action]():      enum(offer...),
		reflect.TypeFor[task.Duration]():    {Type: "string"},
	}})
	if err != nil {
		return nil, fmt.Errorf("deriving the %s's schema: %w", role.Label(), err)
	}
	if findings := schema.Properties["findings"]; findings != nil {
		drop(findings.Items, "reviewer") // Belay fills it in
	}
	if len(brief.Flags()) == 0 {
		drop(schema, "answers")
	}
	if f := brief.Feedback(); f == nil || len(f.Items) == 0 || role != task.Worker {
		drop(schema, "replies")
	}
	drop(schema, foreignFields[role]...)
	if !slices.ContainsFunc(offer, task.Action.NamesTasks) {
		drop(schema, "tasks")
	}
	if tasks := schema.Properties["tasks"]; tasks != nil {
		drop(tasks.Items, "pipeline") // a model does not choose how its tasks are judged
	}
	finish(schema, "")
	return json.Marshal(schema)
}

func drop(object *jsonschema.Schema, fields ...string) {
	for _, name := range fields {
		delete(object.Properties, name)
	}
	object.PropertyOrder = slices.DeleteFunc(object.PropertyOrder, func(name string) bool { return slices.Contains(fields, name) })
}

func enum[T ~string](words ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, word := range words {
		schema.Enum = append(schema.Enum, string(word))
	}
	return schema
}

// finish describes an object's fields and makes it as tolerant as the parsers:
// unknown fields pass, and an optional one may be null.
func finish(object *jsonschema.Schema, prefix string) {
	object.AdditionalProperties = nil
	for name, field := range object.Properties {
		field.Description = descriptions[prefix+name]
		if !slices.Contains(object.Required, name) {
			allowNull(field)
		}
		if field.Items != nil {
			finish(field.Items, prefix+name+".")
		}
	}
}

func allowNull(field *jsonschema.Schema) {
	if field.Type != "" {
		field.Types, field.Type = []string{"null", field.Type}, ""
	}
	if field.Enum != nil {
		field.Enum = append(field.Enum, nil)
	}
}
