package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Warnings are the flags, exceptions and caveats of a project's tasks.
func Warnings(tasks []task.Status) (f Fields) {
	for _, t := range tasks {
		if t.Result == nil {
			continue
		}
		add := func(label string, lines []string) {
			for _, line := range lines {
				f = append(f, Field{Label: label, Tone: Warning, Task: t.ID, Text: line})
			}
		}
		add("Flag", t.Result.FlagLines())
		add("Exception", t.Result.Exceptions.Lines())
		add("Caveat", t.Result.Caveats)
	}
	return f
}

// Landed sums up what a project's tasks changed, and how that was verified.
func Landed(tasks []task.Status) (f Fields) {
	var sum task.DiffStat
	var evidence, common []string
	count, done := map[string]int{}, 0
	for _, t := range tasks {
		if t.State != task.Done || t.Result == nil {
			continue
		}
		own := Judges(t.Result)
		if done == 0 {
			common = own
		} else {
			common = slices.DeleteFunc(common, func(judge string) bool { return !slices.Contains(own, judge) })
		}
		done, sum.Added, sum.Deleted = done+1, sum.Added+t.Result.Stat.Added, sum.Deleted+t.Result.Stat.Deleted
		// Without their numbers of tests, the reports of most tasks read the same.
		checks := t.Result.Checks
		checks.Results = slices.Clone(checks.Results)
		for i := range checks.Results {
			checks.Results[i].Tests = nil
		}
		line := checks.Line()
		count[line]++
		if count[line] == 1 {
			evidence = append(evidence, line)
		}
	}
	if done == 0 {
		return nil
	}
	for i, line := range evidence {
		evidence[i] = task.Count(count[line], "task") + ": " + line
	}
	f.add("Changed", Plain, fmt.Sprintf("+%d -%d, by %s", sum.Added, sum.Deleted, task.Count(done, "task")))
	f.add("Verified", Plain, strings.Join(append(evidence, Approved(common)+" each"), "\n"))
	return f
}

// Detail is the one thing to know about a project's task.
func Detail(t task.Status) string {
	switch {
	case t.Question != nil:
		return t.Question.Why
	case t.Parts != nil:
		return "split into " + task.JoinIDs(t.Parts, ", ")
	case t.Failure != nil:
		return t.Failure.Reason
	case t.Unlanded():
		return t.Result.Unlanded
	case t.Rescoped != nil:
		return "rescoped to: " + t.Rescoped.Task
	case t.Result != nil:
		return t.Result.Stat.String() + ": " + task.FirstLine(t.Result.Summary)
	case t.Doing != "":
		return t.Doing
	default:
		return t.Title
	}
}
