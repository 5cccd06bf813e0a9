//go:build acceptance

package check

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/belay/belay/internal/task"
)

// In each project a test checks twice, and none runs the second branch of fee.
func TestProveWithRealTools(t *testing.T) {
	for name, c := range map[string]struct {
		tools      []string
		run        string
		base, work files
		flag       string
		uncovered  []string
	}{
		"Go": {[]string{"go"}, "go test -count=1 ./...", files{"go.mod": "module example.com/shop\n\ngo 1.22\n", "doc.go": "package shop\n"}, files{
			"shop.go":      "package shop\n\nfunc Twice(n int) int { return n * 2 }\n\nfunc Fee(n int) int {\n\tif n > 9 {\n\t\treturn n - 1\n\t}\n\treturn n\n}\n",
			"shop_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestShop(t *testing.T) {\n\tif Twice(3) != 6 || Fee(3) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
		}, "shop.go:7", []string{"shop.go:7"}},
		"Python": {[]string{"python3"}, "python3 -m unittest -v", files{"test_old.py": "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self): pass\n"}, files{
			"shop.py":      "def twice(n):\n    return n * 2\n\ndef fee(n):\n    if n > 9:\n        n -= 1\n        return n\n    return n\n",
			"test_shop.py": "import shop, unittest\nclass Shop(unittest.TestCase):\n    def test_shop(self):\n        self.assertEqual((shop.twice(3), shop.fee(3)), (6, 3))\n",
		}, "shop.py:7", []string{"shop.py:6-7"}},
		"Node": {[]string{"node"}, "node --test", files{"package.json": "{}"}, files{
			"shop.js":      "exports.twice = (n) => n * 2;\nexports.fee = function (n) {\n  if (n > 9) {\n    return n - 1;\n  }\n  return n;\n};\n",
			"shop.test.js": "const shop = require('./shop');\nrequire('node:test')('shop', () => require('node:assert').deepEqual([shop.twice(3), shop.fee(3)], [6, 3]));\n",
		}, "shop.js:4", []string{"shop.js:4"}},
		"Rust": {[]string{"cargo", "rustc", "cc"}, "cargo test --lib", files{"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\n", "src/lib.rs": "\n"}, files{
			"src/lib.rs": "pub fn twice(n: i32) -> i32 {\n    n * 2\n}\npub fn fee(n: i32) -> i32 {\n    if n > 9 {\n        return n - 1;\n    }\n    n\n}\n#[test]\nfn shop() {\n    assert_eq!((twice(3), fee(3)), (6, 3));\n}\n",
		}, "src/lib.rs:6", nil},
		"C": {[]string{"make", "cc"}, "make test", files{"Makefile": "test:\n\tcc -o t test_shop.c shop.c && ./t\n", "shop.c": "int x;\n", "test_shop.c": "int main(void) { return 0; }\n"}, files{
			"shop.c":      "int twice(int n) { return n * 2; }\nint fee(int n) {\n  if (n > 9) {\n    return n - 1;\n  }\n  return n;\n}\n",
			"test_shop.c": "#include <assert.h>\nint twice(int), fee(int);\nint main(void) { assert(twice(3) == 6 && fee(3) == 3); return 0; }\n",
		}, "shop.c:4", nil},
	} {
		t.Run(name, func(t *testing.T) {
			r, repo := newRunner(t, c.tools...)
			r.Env = r.Env.With(toolHomes()...)
			job := Job{Suite: suiteOf(c.run), Base: repo.commit(c.base), Commit: repo.commit(c.work)}
			got := proveJob(t, r, job, 4)
			// With coverage, a survivor on a line that never ran leaves the function's other lines to be tried.
			want := task.MutantCounts{Tried: 4, Caught: 3}
			if c.uncovered == nil {
				want = task.MutantCounts{Tried: 3, Caught: 2}
			}
			if len(got.Flags) != 1 || got.Flags[0].Where != c.flag || got.Proof.Mutants != want || !slices.Equal(got.Proof.Uncovered, c.uncovered) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

// toolHomes lets rustup find its toolchain, and go its compiled standard library.
func toolHomes() []string {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	return []string{
		"RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")),
		"GOCACHE=" + cmp.Or(os.Getenv("GOCACHE"), filepath.Join(cache, "go-build")), "CGO_ENABLED=0",
	}
}
