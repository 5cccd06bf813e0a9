package eval

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

// A new key here would start every stored evaluation again, with a new budget.
func TestTheDefaultLimitsNameTheSameResultsAsEver(t *testing.T) {
	limits := task.DefaultLimits()
	const want = `{"max_rounds":8,"min_approaches":3,"max_interventions":3,"max_recreations":2,"max_steps":100,"budget_usd":10,` +
		`"budget_tokens":5000000,"project_budget_usd":0,"check_timeout":"30m0s","parallel_checks":0,"parallel":0,"takeover_after":"0s"}`
	if got, err := json.Marshal(limitsOfResults(limits)); string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	limits.Mutants = 0
	if got, _ := json.Marshal(limitsOfResults(limits)); !strings.Contains(string(got), `"mutants":0`) {
		t.Errorf("results without mutants mix with the others: %s", got)
	}
}
