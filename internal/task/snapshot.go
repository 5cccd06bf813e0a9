package task

import "fmt"

// Snapshot is the state of a task's files at a checkpoint.
type Snapshot struct {
	Commit Commit `json:"commit"`
	// Tree is the git tree id. Two snapshots with the same files share it.
	Tree string `json:"tree"`
	// Stat measures the change from the task's base.
	Stat DiffStat `json:"stat"`
	// Files are those that git add would not have taken.
	Files SpecialFiles `json:"files,omitzero"`
}

// DiffStat is the size of a change. Files is zero when nothing changed.
type DiffStat struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
}

// String reads like "3 files, +40 -2".
func (s DiffStat) String() string {
	if s.Files == 0 {
		return "no changes"
	}
	return fmt.Sprintf("%s, +%d -%d", Count(s.Files, "file"), s.Added, s.Deleted)
}
