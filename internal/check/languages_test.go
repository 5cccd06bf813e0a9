package check

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

// Each project has an old failure, and a test of code whose ANSWER must be 4.
var projects = []struct {
	name       string
	tools      []string
	files      files
	code       string
	configured string
	old, where string
}{
	{
		name: "go", tools: []string{"go"}, code: "cart/cart.go", configured: "go test ./... | cat",
		old: "TestOld", where: "cart/cart_test.go:3",
		files: files{
			"go.mod": "module example.com/shop\n", "cart/cart.go": "package cart\nconst total = ANSWER\n",
			"cart/cart_test.go": "package cart\nimport \"testing\"\n" +
				"func TestTotal(t *testing.T) { if total != 4 { t.Error(total) } }\nfunc TestOld(t *testing.T) { t.Fail() }\n",
		},
	},
	{
		name: "unittest", tools: []string{"python3"}, code: "src/cart.py", configured: "PYTHONPATH=src python3 -m unittest discover tests",
		old: "test_old", where: "tests/test_cart.py:3",
		files: files{
			"src/cart.py": "total = ANSWER\n",
			"tests/test_cart.py": "import unittest, cart\nclass CartTest(unittest.TestCase):\n" +
				"  def test_total(self): self.assertEqual(cart.total, 4)\n  def test_old(self): self.fail()\n",
		},
	},
	{
		name: "pytest", tools: []string{"python3", "pytest"}, code: "cart.py", configured: "pytest -q || true",
		old: "test_old", where: "test_cart.py:2",
		files: files{
			"cart.py":      "total = ANSWER\n",
			"test_cart.py": "import cart\ndef test_total(): assert cart.total == 4\ndef test_old(): assert False\n",
		},
	},
	{
		name: "node", tools: []string{"node", "npm"}, code: "cart.js", configured: "node --test --test-reporter=spec",
		old: "legacy", where: "cart.test.js:2",
		files: files{
			"package.json": `{"scripts": {"test": "node --test"}}`, "cart.js": "exports.total = ANSWER\n",
			"cart.test.js": "const test = require('node:test'), assert = require('node:assert')\n" +
				"test('total', () => assert.equal(require('./cart').total, 4))\ntest('legacy', () => assert.fail())\n",
		},
	},
	{
		name: "make", tools: []string{"make"}, code: "total", configured: "sh test/run",
		old: "legacy", where: "total",
		files: files{
			"Makefile": "test:\n\tsh test/run\n", "total": "ANSWER\n",
			"test/run": "echo 1..2\ngrep -q 4 total && echo ok 1 - total || echo not ok 1 - total\necho not ok 2 - legacy; exit 1\n",
		},
	},
}

func TestRealRunners(t *testing.T) {
	for _, p := range projects {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			r, bench := newRunner(t, p.tools...)
			r.Env = r.Env.With(toolchains(t)...)
			bench.commit(p.files)
			answer := func(n string) task.Commit {
				return bench.commit(files{p.code: strings.Replace(p.files[p.code], "ANSWER", n, 1)})
			}
			base, wrong, right := answer("2"), answer("3"), answer("4")
			detected, err := Detect(bench, r.Env)
			if err != nil || len(detected.Checks) != 1 {
				t.Fatalf("detected %+v, %v", detected, err)
			}
			for _, suite := range []task.Suite{detected, suiteOf(p.configured)} {
				job := Job{Suite: suite, Base: base, Commit: wrong, Allowed: knowing(p.old)}
				report := verify(t, r, job)
				if report.Failures != 1 || report.Findings[0].Where != p.where {
					t.Errorf("wrong: %+v", report)
				}
				job.Commit = right
				report = verify(t, r, job)
				if !report.Green() || *report.Results[0].Tests != (task.TestCounts{Passed: 1, Failed: 1}) {
					t.Errorf("right: %+v", report)
				}
			}
		})
	}
}

// toolchains keeps Go's build cache warm and npm offline under another HOME.
func toolchains(t *testing.T) []string {
	t.Helper()
	cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	return []string{
		"GOCACHE=" + strings.TrimSpace(string(cache)), "CGO_ENABLED=" + os.Getenv("CGO_ENABLED"),
		"npm_config_update_notifier=false",
	}
}

func TestHasCode(t *testing.T) {
	_, bench := newRunner(t)
	bench.commit(files{"README.md": "", "LICENSE-MIT": "", ".gitignore": "", "belay.yaml": "", "docs/plan.md": "", ".github/CODEOWNERS": ""})
	if HasCode(bench) {
		t.Error("paperwork counts as code")
	}
	bench.commit(files{"license.go": ""})
	if !HasCode(bench) {
		t.Error("license.go is code")
	}
}
