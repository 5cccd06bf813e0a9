package task

import "testing"

func TestDestination(t *testing.T) {
	for name, c := range map[string]struct {
		spec   Spec
		status Status
		want   string
	}{
		"a plain task":            {status: Status{Result: &Result{}}},
		"a project's own branch":  {Spec{Into: "belay/night"}, Status{Result: &Result{Landed: "belay/night"}}, ""},
		"yet to land":             {Spec{Into: "main"}, Status{}, "the branch main"},
		"landed later":            {Spec{}, Status{Result: &Result{Landed: "main"}}, "the branch main"},
		"amended since it landed": {Spec{}, Status{Previous: &Delivered{Result: Result{Landed: "main"}}}, "the branch main"},
		"yet to be pushed":        {Spec{PullRequest: &PullRequest{}}, Status{}, "a pull request"},
		"pushed":                  {Spec{}, Status{Result: &Result{PullRequest: "https://example.com/1"}}, "a pull request"},
	} {
		if got := c.spec.Destination(&c.status); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
