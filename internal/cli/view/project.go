package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// project prints a row for each task, then the questions, then where the whole stands.
func (p *Printer) project(s task.Status) {
	if len(s.Tasks) > 0 {
		rows := []string{"TASK\tSTATE\tCOST\tDETAIL"}
		for _, t := range s.Tasks {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", t.ID, t.State, cost(t.Spent), task.Clip(task.OneLine(detail(t)), 100)))
		}
		p.table(rows)
		p.println("")
	}
	for _, t := range slices.Concat(s.Tasks, []task.Status{s}) {
		if t.Question != nil {
			p.Question(t)
			p.println("")
		}
	}
	p.headline(s)
	for _, t := range s.Tasks {
		if t.Result != nil {
			for _, flag := range t.Result.FlagLines() {
				p.field("Flag", warning, string(t.ID)+": "+flag)
			}
			for _, exception := range t.Result.Exceptions.Lines() {
				p.field("Exception", warning, string(t.ID)+": "+exception)
			}
			for _, caveat := range t.Result.Caveats {
				p.field("Caveat", warning, string(t.ID)+": "+caveat)
			}
		}
	}
	for _, t := range slices.Concat(s.Tasks, []task.Status{s}) {
		p.kept(string(t.ID)+": ", t.Kept)
	}
	p.landed(s.Tasks)
	p.spentAndRecord(s)
	p.amendHint(s)
	if s.Result != nil && s.Result.PullRequest != "" {
		p.Hint("Review it", s.Result.PullRequest)
	} else if task.IsOwnBranch(s.Branch) && (s.Result == nil || cmp.Or(s.Result.Landed, s.Branch) == s.Branch) && !s.Unlanded() && slices.ContainsFunc(s.Tasks, func(t task.Status) bool { return t.State == task.Done }) {
		p.takeHints(s)
	}
	p.approveAllHint(s)
	p.retryHint(s)
}

// landed sums up what a project's tasks changed, and how that was verified.
func (p *Printer) landed(tasks []task.Status) {
	var sum task.DiffStat
	var evidence, common []string
	count, done := map[string]int{}, 0
	for _, t := range tasks {
		if t.State != task.Done || t.Result == nil {
			continue
		}
		own := display.Judges(t.Result)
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
		return
	}
	for i, line := range evidence {
		evidence[i] = task.Count(count[line], "task") + ": " + line
	}
	p.field("Changed", plain, fmt.Sprintf("+%d -%d, by %s", sum.Added, sum.Deleted, task.Count(done, "task")))
	p.field("Verified", plain, strings.Join(append(evidence, display.Approved(common)+" each"), "\n"))
}

// detail is the one thing to know about a project's task.
func detail(t task.Status) string {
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
