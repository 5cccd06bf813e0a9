package display

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Field is one labelled statement about a task.
type Field struct {
	Label, Text string
	Tone        Tone
	// Task is the one of a project's that it is about, and Where the place in the change.
	Task  task.ID
	Where string
	// Literal marks a text for copying, whose lines stay whole.
	Literal bool
}

// Line is all but the label.
func (f Field) Line() string {
	line := f.Text
	if f.Where != "" {
		line = f.Where + ": " + line
	}
	if f.Task != "" {
		line = string(f.Task) + ": " + line
	}
	return line
}

// Fields are in the order of reading.
type Fields []Field

func (f *Fields) add(label string, tone Tone, text string) {
	*f = append(*f, Field{Label: label, Tone: tone, Text: text})
}

func (f *Fields) literal(label string, tone Tone, text string) {
	*f = append(*f, Field{Label: label, Tone: tone, Text: text, Literal: true})
}

func (f *Fields) hint(label, command string) { f.literal(label, Strong, command) }

// Headline says where a task stands, in a line of which the label is the start.
func Headline(s task.Status) Field {
	say := func(tone Tone, word, rest string) Field { return Field{Label: word, Tone: tone, Text: rest} }
	switch done := s.State == task.Done && s.Result != nil; {
	case s.Unlanded():
		return say(Bad, "Taken back: ", s.Result.Unlanded)
	case done && s.IsProject:
		return say(Good, "Done: ", s.Result.Summary)
	case s.Parts != nil:
		return say(Warning, "Split: ", "its work goes on as "+task.JoinIDs(s.Parts, ", "))
	case done && s.Result.NoChange:
		return say(Good, "Done, with no change: ", "the task needed none.")
	case done:
		return say(Good, "Done: ", fmt.Sprintf("%s at %s, %s", s.Branch, s.Commit.Short(), s.Result.Stat))
	case s.State == task.Failed && s.Failure != nil:
		return say(Bad, "Failed: ", s.Failure.Reason)
	case s.State == task.Cancelled:
		return say(Warning, "Cancelled.", "")
	case s.Doing == "":
		return say(Plain, fmt.Sprintf("%s is %s.", s.ID, s.State), "")
	default:
		return say(Plain, fmt.Sprintf("%s is %s: ", s.ID, s.State), s.Doing)
	}
}

// Rescoping warns that what follows is not about the task that was asked for.
func Rescoping(r *task.Rescoping) (f Fields) {
	if r == nil {
		return nil
	}
	f.add("Rescoped", Warning, "to: "+task.OneLine(r.Task))
	f.add("Original", Plain, task.OneLine(r.Original))
	for _, dropped := range r.Dropped {
		f.add("Dropped", Warning, dropped)
	}
	return f
}

// Result says what was delivered, and how that was verified.
func Result(r *task.Result) (f Fields) {
	for _, line := range r.Checks.Unreached.Lines() {
		f.add("Not run", Warning, line)
	}
	for _, exception := range r.Exceptions.Lines() {
		f.add("Exception", Warning, exception)
	}
	for _, grant := range r.Checks.Grants {
		f.add("Granted", Warning, "by you: "+grant.What)
	}
	if lines := r.ProofLines(); len(lines) > 0 {
		f.add("Proof", Plain, strings.Join(lines, "\n"))
	}
	for _, flag := range r.Flags {
		f = append(f, Field{Label: "Flag", Tone: Warning, Where: flag.Where, Text: flag.Detail})
	}
	f.add("Summary", Plain, r.Summary)
	for _, edit := range r.ByPerson {
		f.add("By you", Plain, edit.Line())
	}
	for _, caveat := range r.Caveats {
		f.add("Caveat", Warning, caveat)
	}
	f.add("Verified", Plain, Verified(r))
	for _, left := range r.Checks.LeftOut {
		f.add("Left out", Warning, left.Line())
	}
	for _, name := range r.Checks.Flakes() {
		f.add("Flaky", Warning, name)
	}
	for _, note := range r.Notes {
		f = append(f, Field{Label: "Note", Tone: Plain, Where: note.Where, Text: note.Problem})
	}
	if r.Landed != "" {
		f.add("Landed", Plain, "on "+r.Landed)
	}
	return f
}

// Background says what a task stands on, and how it was amended.
func Background(s task.Status) (f Fields) {
	if s.Snapshot != nil {
		f.add("Base", Plain, s.Snapshot.Line()+"; merging or pushing the branch would publish it")
	}
	for _, a := range s.Amendments {
		outcome := a.Stat.String()
		switch {
		case a.Commit == "":
			outcome = "not delivered"
		case s.IsProject:
			outcome = "landed"
		}
		if a.Number != s.NextAmendment()-1 || s.State.Ended() {
			f.add(fmt.Sprintf("Amend %d", a.Number), Plain, fmt.Sprintf("%s (%s; %s)", task.Clip(task.OneLine(a.Request), 80), outcome, Cost(a.Spent)))
		}
	}
	return f
}

// Share is a spend against the cap that can be trusted to stop it, in few columns.
func Share(s task.Status) string {
	if s.Spent.Unpriced && s.Spent.AssumedFor == "" {
		return Cost(s.Spent) + " of " + Tokens(s.Budget.Tokens)
	}
	return Cost(s.Spent) + " of " + Dollars(s.Budget.USD)
}

// Spending is a spend against both caps.
func Spending(s task.Status) string {
	money := Dollars(s.Spent.USD) + " of " + Dollars(s.Budget.USD)
	use := Tokens(s.Spent.Tokens) + " of " + Tokens(s.Budget.Tokens) + " tokens"
	switch {
	case s.Spent.AssumedFor != "":
		return "an assumed " + money + ", " + use
	case s.Spent.Unpriced && s.Spent.USD == 0:
		return use + ", no known price"
	case s.Spent.Unpriced:
		return "at least " + money + ", " + use + " (some unpriced)"
	case s.Spent.Tokens == 0:
		return money
	default:
		return money + ", " + use
	}
}
