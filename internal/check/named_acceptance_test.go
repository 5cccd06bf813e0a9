//go:build acceptance

package check

import (
	"cmp"
	"strings"
	"testing"
)

func TestANamedTestMustBeSeenToPass(t *testing.T) {
	t.Parallel()
	const (
		head   = "import os, unittest\nclass ShopTest(unittest.TestCase):\n  def test_other(self): pass\n"
		body   = "  def test_quantity(self): self.assertTrue(os.getpid())\n"
		skip   = "  @unittest.skipUnless(os.environ.get('DATABASE_URL'), 'no database')\n"
		xfail  = "  @unittest.expectedFailure\n  def test_quantity(self): self.fail()\n"
		rival  = "class AnotherTest(unittest.TestCase):\n" + body
		pytest = "pytest -q -p no:cacheprovider"
	)
	for _, c := range []struct {
		name, run, base, work, text string
		asks                        bool
	}{
		{name: "passes", base: body},
		{name: "passes quietly", run: "python3 -m unittest", base: body},
		{name: "passes in pytest", run: pytest, base: body},
		{name: "skipped", base: skip + body, asks: true},
		{name: "skipped quietly", run: "python3 -m unittest", base: skip + body, asks: true},
		{name: "skipped quietly in a script", run: "sh -c 'python3 -m unittest -q' 2>&1", base: skip + body, asks: true},
		{name: "skipped in pytest that lists no passes", run: pytest + " -rs", base: skip + body, asks: true},
		{name: "passes in pytest that lists no passes", run: pytest + " -rs", base: body},
		{name: "skipped in pytest", run: pytest, base: skip + body, asks: true},
		{name: "expected to fail", base: xfail, asks: true},
		{name: "deselected", run: pytest + " -k other", base: body, asks: true},
		{name: "new and skipped", work: skip + body, asks: true},
		{name: "beside a new namesake", base: skip + body, work: skip + body + rival, asks: true},
		{name: "its namesake is meant", base: skip + body + rival, text: "Keep AnotherTest.test_quantity passing"},
		{name: "its mark is removed", base: skip + body, work: body},
		{name: "its class has others", base: skip + body, text: "Make ShopTest pass"},
		{name: "its file runs nothing", run: unittests + " -k quantity", base: skip + body, text: "Make test_shop.py pass", asks: true},
		{name: "not named", base: skip + body, text: "Fix the quantity in test_shop.py"},
		{name: "no such test", base: skip + body, text: "Make test_price pass"},
		{name: "the runner is silent", run: unittests + " 2>/dev/null", base: body},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r, repo := newRunner(t, "python3")
			if strings.HasPrefix(c.run, "pytest") {
				r, repo = newRunner(t, "python3", "pytest")
			}
			job := Job{Suite: suiteOf(cmp.Or(c.run, unittests)), Base: repo.commit(files{"test_shop.py": head + c.base}), Task: cmp.Or(c.text, "Make test_quantity pass")}
			job.Commit = repo.commit(files{"shop.py": "", "test_shop.py": head + cmp.Or(c.work, c.base)})
			if rep := verify(t, r, job); rep.Green() == c.asks || rep.EnvironmentFailed() != c.asks {
				t.Fatalf("got %+v", rep)
			}
			r.Env = r.Env.With("DATABASE_URL=here")
			if rep := verify(t, r, job); strings.Contains(c.base+c.work, skip) && !rep.Green() {
				t.Errorf("with the variable: %+v", rep)
			}
		})
	}
}
