package check

import (
	"testing"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/task"
)

func TestTasksThatMayNeedNoChange(t *testing.T) {
	t.Parallel()
	for want, texts := range map[bool][]string{
		true: {
			"Why does total() round down?",
			"Is the discount applied before tax?",
			"Investigate the slow start",
			"Can you explain how refunds work?",
			"Check whether total() handles an empty cart",
			"Check whether total() handles an empty cart, and fix it if not.",
			"Check if the cart rounds. If it doesn't, add rounding and fix the tests.",
			"Look at the cart.\r\nDo not change anything.",
			"Read the cart; don’t modify any files",
			"Update the lockfile if needed",
			"Update the lockfile, if necessary.",
			"If needed, bump the version",
			"Add a .gitignore unless there already is one",
			"Make sure that the tests pass; change nothing if they already do",
			"No changes needed, just run the tests",
			"Make no changes",
		},
		false: {
			"",
			"Add discount() with tests",
			"Can you add a discount?",
			"Add discount(), and update the docs if needed",
			"Add discount() and update the docs, if needed",
			"Add discount(). Do not change anything else.",
			"Add a flag that reports whether there was no change",
			"Investigate and fix the crash",
			"Why does total() crash? Fix it.",
			"Why does total() crash? It should return 0.",
			"Find out why the export hangs and patch it",
			"Make sure that an empty password is refused",
			"If the cart is empty, total() should return 0",
			"The total is wrong. Is this expected?",
			"Check for an empty cart and return 0",
			"When the cart is empty, total() crashes",
			"Review page crashes on an empty cart",
			"Verify the signature of each webhook",
			"Füge einen Rabatt hinzu",
		},
	} {
		for _, text := range texts {
			if mayNeedNoChange(text) != want {
				t.Errorf("%q: want %v", text, want)
			}
		}
	}
}

func TestADocumentIsWorkIfTheTaskNamesIt(t *testing.T) {
	for wanted, asks := range map[string]bool{"Add notes": false, "Add a discount": true} {
		w := guardRun{job: Job{Requested: &task.Requested{Wanted: wanted}}, edits: []guard.Edit{{Path: "NOTES.txt", After: []byte("Later.\n")}}}
		if grants := w.noWorkGrants(task.CheckReport{}); len(grants) > 0 != asks {
			t.Errorf("%s: got %+v", wanted, grants)
		}
	}
}
