package forge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Description is the text of a pull request.
type Description struct{ Title, Body string }

// summary is what a description tells, in the order in which it does.
type summary struct {
	flags, proof, exceptions, summary, receipt, notes, recovery []string
	rescoped                                                    bool
}

// Describe tells of a task that has a result, or of a project and its Tasks. Issue
// is 0 if there is none.
func Describe(s task.Status, issue int, redact func(string) string) Description {
	var a summary
	a.add(s, "")
	for _, member := range s.Tasks {
		a.add(member, string(member.ID)+": ")
	}
	var body strings.Builder
	// The sizes add up to less than the 65,536 characters that GitHub takes.
	section := func(heading string, size int, lines []string, none string) {
		text := withoutCommands(task.ClipMiddle(escape(redact(strings.Join(lines, "\n"))), size))
		if text != "" {
			fmt.Fprintf(&body, "## %s\n\n```text\n%s\n```\n\n", heading, text)
		} else if none != "" {
			fmt.Fprintf(&body, "## %s\n\n%s\n\n", heading, none)
		}
	}
	section("Proof", 2<<10, a.proof, "")
	section("Flags", 5<<10, a.flags, "")
	section("Exceptions", 28<<10, a.exceptions, "None.")
	section("Summary", 4<<10, a.summary, "")
	section("Receipt", 11<<10, a.receipt, "")
	section("Notes", 4<<10, a.notes, "")
	section("Recovery story", 6<<10, a.recovery, "Nothing was rejected or escalated.")
	fmt.Fprintf(&body, "Opened by Belay for `%s`. `belay status %[1]s` has the whole record.\n", s.ID)
	switch {
	case issue != 0 && a.rescoped:
		fmt.Fprintf(&body, "\nPart of #%d\n", issue)
	case issue != 0:
		fmt.Fprintf(&body, "\nCloses #%d\n", issue)
	}
	return Description{Title: task.OneLine(escape(redact(s.Title))), Body: body.String()}
}

func (a *summary) add(s task.Status, prefix string) {
	put := func(to *[]string, lines ...string) {
		for _, line := range lines {
			*to = append(*to, prefix+line)
		}
	}
	if r := s.Rescoped; r != nil {
		a.rescoped = true
		put(&a.exceptions, "rescoped to: "+task.OneLine(r.Task))
		for _, dropped := range r.Dropped {
			put(&a.exceptions, "dropped: "+task.OneLine(dropped))
		}
	}
	put(&a.recovery, timelineLines(s.Timeline)...)
	if s.Result == nil {
		put(&a.exceptions, "its record is not on the machine that wrote this, so its exceptions and receipt are missing here")
		return
	}
	put(&a.summary, s.Result.Summary)
	put(&a.notes, s.Result.Checks.Unreached.Lines()...)
	if s.IsProject {
		return
	}
	put(&a.proof, s.Result.ProofLines()...)
	put(&a.flags, s.Result.FlagLines()...)
	put(&a.exceptions, s.Result.Exceptions.Lines()...)
	for _, fact := range s.Result.Facts(s.Commit, s.Base) {
		put(&a.receipt, fact.Label+": "+fact.Text)
	}
	put(&a.notes, s.Result.Caveats...)
	for _, note := range s.Result.Notes {
		put(&a.notes, note.Line())
	}
}

// timelineLines is what went against a task or redirected it, and what was tried next.
func timelineLines(timeline []task.Event) (lines []string) {
	redirections := []task.EventKind{task.EventGuided, task.EventSupported, task.EventPlaybook, task.EventFlaky, task.EventMoved, task.EventSplit, task.EventHeld}
	if len(timeline) > 0 && timeline[0].Seq > 1 {
		lines = append(lines, task.Count(timeline[0].Seq-1, "earlier event")+" left out")
	}
	for _, e := range timeline {
		if e.MayHoldLesson() || slices.Contains(redirections, e.Kind) || e.Kind == task.EventSubmitted && e.Round > 1 {
			lines = append(lines, e.Kind.Mark()+" "+e.Line())
			for _, detail := range e.Details {
				lines = append(lines, "    "+detail)
			}
		}
	}
	return lines
}
