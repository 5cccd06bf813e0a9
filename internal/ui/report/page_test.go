package report

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// hostile would close whatever it is in, run a script and load things, all from the
// test's own server.
const hostile = `"'></pre></title></style></textarea>--><script>fetch('/script')</script><img src=/img onerror=fetch('/handler')>` +
	`<iframe src=/frame></iframe><style>@import "/import"</style><link rel=stylesheet href=/sheet>javascript:fetch('/link') {{.}} &lt;`

// fill puts text in every string below v, and one element in every list.
func fill(v reflect.Value, text string, depth int) {
	switch {
	case !v.CanSet() || depth == 0:
	case v.Type() == reflect.TypeFor[task.PersonEdit]():
		const short = `"'></dd><b` // as long as a commit is shown
		v.Set(reflect.ValueOf(task.PersonEdit{From: short, Commit: short, Files: []string{text}}))
	case v.Type() == reflect.TypeFor[task.Proof]():
		short := []string{`"'></dd><img src=/img>`} // since its lines are clipped
		v.Set(reflect.ValueOf(task.Proof{TurnedGreen: short, NewTests: short, Uncovered: short, Incomplete: short[0]}))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text, depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text, depth-1)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), text, depth)
		}
	}
}

// pageOf is the page of a task that has text in every field.
func pageOf(t *testing.T, text string) string {
	t.Helper()
	var outcome Outcome
	var history History
	fill(reflect.ValueOf(&outcome).Elem(), text, 4)
	fill(reflect.ValueOf(&history).Elem(), text, 4)
	history.Events[0].Body += " in full"
	outcome.Diff = "diff --git a/" + text + " b/" + text + "\n@@ -0,0 +1 @@ " + text + "\n+" + text + "\n"
	outcome.Verified = true
	r := New()
	for range 2 { // a table lists them
		r.Add(outcome.Status, nil, []record.Charge{{Role: task.Role(text), Spend: task.Spend{USD: 1}}})
	}
	r.Failures = append(r.Failures, Failure{Task: task.ID(text), Event: history.Events[0].Event, RecoveredBy: Layer(text)})
	var page strings.Builder
	if err := r.WritePage(&page, slices.Values([]Outcome{outcome}), slices.Values([]History{history})); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestThePageSpellsOutWhatReordersText(t *testing.T) {
	if page := pageOf(t, "a\u202eb\x1b"); strings.ContainsAny(page, "\u202e\x1b") || !strings.Contains(page, `a\u202eb\x1b`) {
		t.Errorf("the page is:\n%s", page)
	}
}
