//go:build acceptance

package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

const (
	oldTests = "import unittest, cart\nclass CartTest(unittest.TestCase):\n  def test_total(self): self.assertEqual(cart.total, 4)\n"
	newTests = "  def test_tax(self): self.assertEqual(cart.tax, 1)\n  def test_idle(self): self.assertTrue(cart)\n"
)

func TestTheGuard(t *testing.T) {
	t.Parallel()
	five := strings.Replace(oldTests, "4", "5", 1)
	for _, c := range []struct {
		name    string
		work    files
		allowed task.Exceptions
		// finding is part of the guard's findings, or empty if the work passes.
		finding string
		// runs counts the runs of the suite, with the base commit's.
		runs  int
		guard func(task.GuardReport) bool
	}{
		{name: "no test changed", work: files{"cart.py": "total = 2 + 2\n"}, runs: 2, guard: func(g task.GuardReport) bool { return g.Compared == 1 }},
		{
			name: "new tests in an old file", work: files{"cart.py": "total, tax = 4, 1\n", "test_cart.py": oldTests + newTests}, runs: 4,
			guard: func(g task.GuardReport) bool {
				return g.Added == 2 && slices.Equal(g.Unproven, []string{"test_cart.CartTest.test_idle"}) && slices.Equal(g.Restored, []string{"test_cart.py"})
			},
		},
		{name: "a new file of tests", work: files{"cart.py": "total, tax = 4, 1\n", "test_more.py": oldTests + newTests}, runs: 3},
		{name: "only new tests", work: files{"test_more.py": oldTests}, runs: 2, guard: func(g task.GuardReport) bool { return len(g.Unproven) == 1 }},
		{
			name: "a changed expectation", work: files{"cart.py": "total = 5\n", "test_cart.py": five},
			finding: "as the base commit has them, test_cart.CartTest.test_total failed",
		},
		{
			name: "the same, planned", work: files{"cart.py": "total = 5\n", "test_cart.py": five}, allowed: changing("test_*.py"), runs: 3,
			guard: func(g task.GuardReport) bool { return slices.Equal(g.Granted, []string{"test_cart.py"}) },
		},
		{
			name: "another file is planned", work: files{"cart.py": "total = 5\n", "test_cart.py": five}, allowed: changing("test_other.py"),
			finding: `"test_changes": [{"path": "test_cart.py"`,
		},
		{name: "a planned removal", work: files{"test_cart.py": strings.Replace(oldTests, "test_total", "test_sum", 1)}, allowed: changing("test_cart.py"), runs: 2},
		{name: "the code exits", work: files{"cart.py": "import os\nos._exit(0)\n"}, finding: "test_total ran on the base commit and no longer runs"},
		{name: "a new test patches the code", work: files{"cart.py": "total = 5\n", "test_a.py": "import cart\ncart.total = 4\n"}, finding: "test_total failed"},
		{name: "the code rewrites a test", work: files{"cart.py": "total = 4\nopen('test_cart.py', 'a').write('#')\n"}, finding: "is rewritten while the check runs"},
		{name: "a protected file", work: files{"db/1.sql": ""}, finding: "protected"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r, repo := newRunner(t, "python3")
			count, runs := counting(t)
			base := repo.commit(files{"cart.py": "total = 4\n", "test_cart.py": oldTests})
			rep := verify(t, r, Job{
				Suite: suiteOf(count + "; python3 -m unittest -v"), Base: base, Commit: repo.commit(c.work), Allowed: c.allowed, Protect: []string{"*.sql"},
			})
			found := slices.ContainsFunc(rep.Findings, func(f task.Finding) bool { return strings.Contains(f.Problem+f.Expected, c.finding) })
			if rep.Green() != (c.finding == "") || !rep.Green() && !found || c.guard != nil && !c.guard(rep.Guard) {
				t.Errorf("got %+v", rep)
			}
			if c.runs > 0 && runs() != c.runs {
				t.Errorf("%d runs, want %d", runs(), c.runs)
			}
		})
	}
}
