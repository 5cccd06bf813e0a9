package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/task"
)

func TestNarrowCommands(t *testing.T) {
	test := func(scope string, path ...string) []testlog.Test {
		return []testlog.Test{{Name: strings.Join(path, " "), Scope: scope, Path: path}}
	}
	goTest, jsTest := test("x.io/a", "TestA", "sub"), test("a.test.js", "cart", "it's $(1+1)")
	for _, c := range []struct {
		run   string
		tests []testlog.Test
		want  string
	}{
		{"GOWORK=off go test -v ./...", goTest, `GOWORK=off go test -v 'x.io/a' -run '^(TestA)$'`},
		{"uv run pytest -v", test("t.py", "C", "test_a", "[1]"), `uv run pytest -v './t.py::C::test_a'`},
		{"pytest tests", test("t.py", "test_a"), `pytest tests -k 'test_a'`},
		{"npm test -- --verbose", jsTest, `npm test -- --verbose -t '(it'\''s \$\(1\+1\))$'`},
		{"npx vitest run", test("a.test.js", "adds"), `npx vitest run -t '(adds)$'`},
		{"cargo test --no-fail-fast", test("shop", "tests", "total"), `cargo test --no-fail-fast -- --exact 'tests::total'`},
		{"cargo test", test("shop", "src/lib.rs - total"), ""},
		{"go test ./... | cat", goTest, ""},
		{"go vet ./...\ngo test ./...", goTest, ""},
		{"go test ./... # all", goTest, ""},
		{"go test -run Unit ./...", goTest, ""},
		{"go test ./...", nil, ""},
		{"make test", goTest, ""},
		{"npm test", jsTest, ""},
		{"python3", jsTest, ""},
	} {
		got, ok := narrow(task.Check{Run: c.run}, c.tests)
		if ok != (c.want != "") || ok && got.Run != c.want {
			t.Errorf("%s: got %s, %v", c.run, got.Run, ok)
		}
	}
}

func TestNarrowWithRealRunners(t *testing.T) {
	const title = "it's \"$(odd)\" [1+1]"
	for _, p := range []struct {
		run   string
		tools []string
		files files
	}{
		{"go test -count=1 -v ./...", []string{"go"}, files{
			"go.mod":      "module example.com/shop\n",
			"a/a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.Run(\"x y\", func(t *testing.T) { t.Fail() }) }\nfunc TestAB(t *testing.T) {}\n",
		}},
		{"PYTHONPATH=.${PYTHONPATH:+:$PYTHONPATH} pytest -v", []string{"python3", "pytest"}, files{
			"t/test_a.py": "import pytest\nclass TestA:\n  @pytest.mark.parametrize('x', ['a b'])\n  def test_a(self, x): assert 0\ndef test_ab(): pass\n",
		}},
		{"python3 -m unittest discover -v -s ./t", []string{"python3"}, files{
			"t/test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): self.fail()\n  def test_ab(self): pass\n",
		}},
		{"node --test a.test.js", []string{"node"}, files{
			"a.test.js": "const {test} = require('node:test')\ntest('cart', t => t.test(`" + title + "`, () => { throw Error('no') }))\ntest('carts', () => {})\n",
		}},
	} {
		t.Run(p.tools[len(p.tools)-1], func(t *testing.T) {
			t.Parallel()
			r, bench := newRunner(t, p.tools...)
			r.Env = r.Env.With(toolchains(t)...)
			commit, suite := bench.commit(p.files), suiteOf(p.run)
			whole, err := r.rerun(t.Context(), "whole", suite, commit)
			if err != nil || whole.Counts() != (testlog.Counts{Passed: 1, Failed: 1}) {
				t.Fatalf("got %+v, %v", whole, err)
			}
			few, _ := narrow(suite.Checks[0], whole.Failing())
			o, err := r.rerun(t.Context(), "few", alone(suite, few), commit)
			sameName := func(a, b testlog.Test) bool { return a.Name == b.Name }
			if err != nil || o.Counts().Passed != 0 || !slices.EqualFunc(o.Failing(), whole.Failing(), sameName) {
				t.Errorf("%s: got %+v, %v", few.Run, o, err)
			}
		})
	}
}
