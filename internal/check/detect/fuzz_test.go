package detect

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func FuzzSuite(f *testing.F) {
	for _, seed := range []string{
		`{"scripts": {"test": "tap"}, "packageManager": "pnpm@9", "workspaces": ["a"]}`, ".PHONY: all \\\n test\ntest:\n",
		"[project.optional-dependencies]\ntest = ['pytest']\n", "use (\n\t./a\n)", "\ufeff[workspace]\r\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"package.json", "Makefile", "pyproject.toml", "setup.cfg", "go.work", "go.mod", "Cargo.toml"} {
			files := tree{name: text, "test_a.py": "def test_a(): pass"}
			suite, err := Suite(files, without(nil))
			if err != nil {
				continue
			}
			if again, _ := Suite(files, without(nil)); !cmp.Equal(again, suite) {
				t.Errorf("%s: detected %v, then %v", name, suite, again)
			}
			names := map[string]bool{}
			for _, check := range suite.Checks {
				if names[check.Name] || strings.TrimSpace(check.Run) == "" {
					t.Errorf("%s: a check repeats or is empty in %v", name, suite.Checks)
				}
				names[check.Name] = true
			}
		}
	})
}
