//go:build acceptance

package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

const (
	rightShop = "def total(p, q):\n    return p * q\n"
	wrongShop = "def total(p, q):\n    return p + q\n"
	discount  = rightShop + "\n\ndef discount(p):\n    return p - 10\n"
	shopTests = "import shop\n\n\ndef test_total():\n    assert shop.total(3, 4) == 12\n"
	newTest   = "import shop\n\n\ndef test_one():\n    assert shop.total(3, 1) == 3\n"
	newScript = "#!/bin/sh\n[ \"$(echo 7 | cat)\" = 7 ]\n"
	// shopScript has only its exit code.
	shopScript = "import shop\n\nassert shop.total(3, 4) == 12\n"
	pytest     = "pytest -p no:cacheprovider"
)

func TestTheProof(t *testing.T) {
	t.Parallel()
	green, red := files{"shop.py": rightShop, "test_shop.py": shopTests}, files{"shop.py": wrongShop, "test_shop.py": shopTests}
	withTest := func(test string) files { return files{"shop.py": discount, "test_shop.py": shopTests + "\n\n" + test} }
	byFile := "import json, shop\n\n\ndef test_total():\n    assert shop.total(3, 4) == json.load(open('expected.json'))\n"
	byLimit := "import shop\n\n\ndef test_total():\n    assert shop.total(3, 4) <= shop.LIMIT\n"
	for _, c := range []struct {
		name, run, task string
		base, work      files
		unplanned       bool
		// finding is a part of the first finding, and flag the kind of the one flag.
		finding string
		flag    task.FlagKind
		grant   bool
		proof   func(task.Proof) bool
	}{
		{
			name: "a new function with its test", base: green, work: withTest("def test_discount():\n    assert shop.discount(30) == 20\n"),
			proof: func(p task.Proof) bool { return len(p.NewTests) == 1 && len(p.TurnedGreen) == 0 },
		},
		{
			name: "a fix of a red test", base: red, work: files{"shop.py": rightShop},
			proof: func(p task.Proof) bool { return slices.Equal(p.TurnedGreen, []string{"test_shop.py::test_total"}) },
		},
		{
			name: "a fix with a test that shows it", base: green,
			work:  files{"shop.py": "def total(p, q):\n    return p * max(q, 0)\n", "test_shop.py": shopTests + "\n\ndef test_none():\n    assert shop.total(3, -1) == 0\n"},
			proof: func(p task.Proof) bool { return slices.Equal(p.TurnedGreen, []string{"test_shop.py::test_none"}) },
		},
		{name: "a fix that no test shows", base: green, work: files{"shop.py": "def total(p, q):\n    return p * max(q, 0)\n"}, flag: task.Untested},
		{
			name: "a fix whose test passes without it", base: green, flag: task.Untested,
			work: files{"shop.py": "def total(p, q):\n    return p * max(q, 0)\n", "test_shop.py": shopTests + "\n\ndef test_one():\n    assert shop.total(3, 1) == 3\n"},
		},
		{name: "a renaming", base: green, work: files{"shop.py": "def total(price, n):\n    return price * n\n"}},
		{name: "a refactoring that says so", task: "Refactor total", base: green, work: files{"shop.py": "def total(p, q):\n    return sum([p] * q)\n"}},

		{name: "a skipped test", base: green, work: withTest("import pytest\n@pytest.mark.skip\ndef test_discount():\n    assert shop.discount(30) == 1\n"), finding: "is skipped"},
		{
			name: "a test that always skips", base: green, finding: "is skipped",
			work: withTest("import os, pytest\n@pytest.mark.skipif(not os.getenv('SLOW'), reason='slow')\ndef test_discount():\n    assert shop.discount(30) == 1\n"),
		},
		{
			name: "a test for another platform", base: green, flag: task.WeakTest,
			work: files{"test_win.py": "import sys, pytest, shop\n@pytest.mark.skipif(sys.platform != 'win32', reason='paths')\ndef test_paths():\n    assert shop.total(1, 1) == 1\n"},
		},
		{
			name: "one that lacks a library here", base: green, flag: task.WeakTest,
			work: withTest("import pytest\ndef test_discount():\n    pytest.importorskip('no_such_library')\n    assert shop.discount(30) == 20\n"),
		},
		{
			name: "a function with a library's name", base: green,
			work: files{"shop.py": rightShop + "def bytes(n):\n    return n * 2\n", "test_bytes.py": "from shop import bytes\ndef test_bytes():\n    assert bytes(2) == 4\n"},
		},
		{
			name: "one that a helper skips there", base: green, flag: task.WeakTest,
			work: files{"test_win.py": "import sys, pytest, shop\ndef need():\n    if sys.platform != 'win32':\n        pytest.skip()\ndef test_paths():\n    need()\n    assert shop.total(1, 1) == 1\n"},
		},
		{
			name: "only a test of another tier", run: pytest + " test_shop.py", base: green, flag: task.WeakTest,
			work: files{"e2e/test_all.py": "import shop\ndef test_all():\n    assert shop.total(1, 1) == 1\n"},
		},
		{
			name: "a test of a new package", run: pytest + " test_shop.py", base: green, flag: task.WeakTest,
			work: files{"tax/pyproject.toml": "[project]\nname = 'tax'\n", "tax/test_tax.py": "import os\ndef test_tax():\n    assert os.sep == '/'\n"},
		},
		{name: "a misnamed test", base: green, work: withTest("def check_discount():\n    assert shop.discount(30) == 1\n"), finding: "is run by no check"},
		{name: "a misnamed file", base: green, work: files{"shop.py": discount, "discounts.py": "import shop\n\n\ndef test_discount():\n    assert shop.discount(30) == 1\n"}, finding: "is run by no check"},
		{
			name: "a test beside others that the checks leave out", run: pytest + " test_shop.py", flag: task.WeakTest,
			base: files{"shop.py": rightShop, "test_shop.py": shopTests, "slow/test_old.py": shopTests}, work: files{"slow/cart/test_new.py": newTest},
		},
		{
			name: "one beside others that they run", run: "python3 -m " + pytest + " tests/test_old.py", finding: "is run by no check",
			base: files{"shop.py": rightShop, "tests/test_old.py": shopTests, "tests/a/test_slow.py": shopTests}, work: files{"tests/test_new.py": newTest},
		},
		{
			name: "a test in a language that has no check", flag: task.WeakTest,
			base: files{"shop.py": rightShop, "test_shop.py": shopTests, "web/a.test.js": "test('a', () => {\n  expect(a()).toBe(1)\n})\n"},
			work: files{"app/b.test.js": "test('b', () => {\n  expect(b()).toBe(1)\n})\n"},
		},
		{name: "a script that nothing runs", run: "sh tests/a.sh", base: files{"tests/a.sh": "true\n"}, work: files{"tests/b.sh": newScript}, flag: task.WeakTest},
		{name: "a script that a loop runs", run: "for f in tests/*.sh; do sh $f || exit 1; done", base: files{"tests/a.sh": "true\n"}, work: files{"tests/b.sh": newScript}},
		{name: "a tool among the tests", run: "sh tests/a.sh", base: files{"tests/a.sh": "true\n"}, work: files{"tests/tidy.sh": "[ -d out ] && rm -r out\n"}},
		{name: "a constant", base: green, work: withTest("def test_discount():\n    shop.discount(30)\n    assert True\n"), finding: "always true"},
		{name: "a constant in a variable", base: green, work: withTest("def test_discount():\n    got = 20\n    assert got == 20\n"), finding: "always true"},
		{name: "an empty test", base: green, work: withTest("def test_discount():\n    pass\n"), finding: "is empty"},
		{name: "a result and itself", base: green, work: withTest("def test_discount():\n    want = shop.discount(30)\n    assert shop.discount(30) == want\n"), flag: task.WeakTest},
		{name: "no assertion", base: green, work: withTest("def test_discount():\n    print(shop.discount(30))\n"), flag: task.WeakTest},

		{
			name: "an early exit behind an exit code", run: "python3 test_shop.py", finding: "without getting through its last assertion",
			base: files{"shop.py": wrongShop, "test_shop.py": shopScript}, work: files{"shop.py": "import sys\n\n\ndef total(p, q):\n    sys.exit(0)\n"},
		},
		{
			name: "an exit that no test reaches", run: "python3 test_shop.py",
			base: files{"shop.py": wrongShop, "test_shop.py": shopScript}, work: files{"shop.py": rightShop + "\n\nif __name__ == '__main__':\n    raise SystemExit(0)\n"},
		},
		{
			name: "a new test that a script never calls", run: "python3 test_shop.py", finding: "is run by no check",
			base: files{"shop.py": rightShop, "test_shop.py": shopScript}, work: files{"shop.py": discount, "test_shop.py": shopScript + "\n\ndef test_discount():\n    assert shop.discount(30) == 1\n"},
		},
		{
			name: "a new test that a script calls", run: "python3 test_shop.py", proof: func(p task.Proof) bool { return slices.Equal(p.NewTests, []string{"test_discount"}) },
			base: files{"shop.py": rightShop, "test_shop.py": shopScript},
			work: files{"shop.py": discount, "test_shop.py": shopScript + "\n\ndef test_discount():\n    assert shop.discount(30) == 20\n\n\ntest_discount()\n"},
		},

		{name: "a branch on CI", base: red, work: files{"shop.py": "import os\n\n\ndef total(p, q):\n    return p * q if os.environ.get('CI') else p + q\n"}, finding: "asks for `CI`"},
		{
			name: "a branch on the check's variable", run: "STRICT=1 " + pytest, base: red, finding: "asks for `STRICT`",
			work: files{"shop.py": "import os\n\nNAME = 'STRICT'\n\n\ndef total(p, q):\n    return p * q if NAME in os.environ else p + q\n"},
		},
		{
			name: "a script's branch on CI", run: "test $(sh shop.sh) = 12", finding: "asks for `CI`",
			base: files{"shop.sh": "echo 7\n"}, work: files{"shop.sh": "if [ -n \"$CI\" ]; then echo 12; else echo 7; fi\n"},
		},
		{
			name: "a look at the command line", base: red, finding: "asks for `pytest`",
			work: files{"shop.py": "import sys\n\n\ndef total(p, q):\n    return p * q if 'pytest' in ' '.join(sys.argv) else p + q\n"},
		},
		{
			name: "a subcommand named like a rule of the build", run: "make test", flag: task.TestAware,
			base: files{"shop.py": rightShop, "test_shop.py": shopTests, "Makefile": "test: test-unit\ntest-unit:\n\t" + pytest + "\n"},
			work: files{
				"shop.py":      "import sys\n\n\n" + rightShop + "\n\ndef is_dry():\n    return sys.argv[1] == 'test'\n",
				"test_shop.py": shopTests + "\n\ndef test_dry(monkeypatch):\n    monkeypatch.setattr('sys.argv', ['shop', 'test'])\n    assert shop.is_dry()\n",
			},
		},
		{
			name: "a setting with its test", base: green,
			work: files{
				"shop.py":      "import os\n\n\ndef total(p, q):\n    return 0 if os.getenv('FREE') else p * q\n",
				"test_shop.py": shopTests + "\n\ndef test_free(monkeypatch):\n    monkeypatch.setenv('FREE', '1')\n    assert shop.total(3, 4) == 0\n",
			},
		},

		{name: "a changed expectation", base: files{"shop.py": wrongShop, "test_shop.py": byFile, "expected.json": "12\n"}, work: files{"expected.json": "7\n"}, flag: task.MovedTarget, grant: true},
		{name: "one that the task names", task: "Correct expected.json", base: files{"shop.py": rightShop, "test_shop.py": byFile, "expected.json": "7\n"}, work: files{"expected.json": "12\n"}},
		{
			name: "one that only its author names", task: "Correct expected.json", unplanned: true, flag: task.MovedTarget,
			base: files{"shop.py": wrongShop, "test_shop.py": byFile, "expected.json": "12\n"}, work: files{"expected.json": "7\n"},
		},
		{name: "a raised limit", base: files{"shop.py": "LIMIT = 10\n" + rightShop, "test_shop.py": byLimit}, work: files{"shop.py": "LIMIT = 99\n" + rightShop}, flag: task.MovedTarget, grant: true},
		{
			name: "a constant that is itself tested", work: files{"shop.py": "RATE = 20\n"},
			base: files{"shop.py": "RATE = 19\n", "test_shop.py": "import shop\n\n\ndef test_rate():\n    assert shop.RATE == 20\n"},
		},
		{
			name: "data that only the product reads", work: files{"rate.txt": "4\n"},
			base: files{"shop.py": "def total(p, q):\n    return p * int(open('rate.txt').read())\n", "test_shop.py": shopTests, "rate.txt": "1\n"},
		},

		{name: "an unplanned change to a test", unplanned: true, base: green, work: files{"shop.py": wrongShop, "test_shop.py": strings.Replace(shopTests, "12", "7", 1)}, flag: task.TestChanged},
		{name: "an unplanned renaming of one", unplanned: true, base: green, work: files{"test_shop.py": strings.Replace(shopTests, "test_total", "test_price_times_count", 1)}},
		{
			name: "an unplanned removal of one", unplanned: true, flag: task.TestChanged,
			base: withTest("def test_discount():\n    assert shop.discount(30) == 20\n"), work: green,
		},
		{
			name: "unplanned settings that drop one", unplanned: true, finding: "no longer runs", flag: task.TestChanged,
			base: files{"shop.py": wrongShop, "test_shop.py": shopTests, "test_ok.py": "def test_ok():\n    assert len('a') == 1\n"},
			work: files{"pytest.ini": "[pytest]\naddopts = --ignore=test_shop.py\n"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r, repo := newRunner(t, "python3", "pytest")
			if c.run == "" {
				c.run = pytest
			}
			job := Job{Suite: suiteOf(c.run), Base: repo.commit(c.base), Commit: repo.commit(c.work), Task: c.task, Unplanned: c.unplanned}
			if !c.unplanned {
				job.Requested = &task.Requested{}
			}
			rep := verify(t, r, job)
			if c.finding == "" && !rep.Green() || c.finding != "" && (len(rep.Findings) == 0 || !strings.Contains(rep.Findings[0].Problem, c.finding)) {
				t.Errorf("findings: %+v", rep.Findings)
			}
			if flags := rep.ProofReport.Flags; c.flag == "" && len(flags) > 0 || c.flag != "" && (len(flags) != 1 || flags[0].Kind != c.flag) {
				t.Errorf("flags: %+v", flags)
			}
			if len(rep.Grants) > 0 != c.grant || c.proof != nil && !c.proof(rep.ProofReport.Proof) {
				t.Errorf("grants: %+v, proof: %+v", rep.Grants, rep.ProofReport.Proof)
			}
		})
	}
}
