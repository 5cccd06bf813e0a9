package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Outcome prints where a task stands: what changed, how that was verified,
// what it cost and what to do next.
func (p *Printer) Outcome(s task.Status) {
	if s.IsProject {
		p.project(s)
		return
	}
	if s.Question != nil {
		p.Question(s)
		return
	}
	p.headline(s)
	p.rescoping(s.Rescoped)
	switch {
	case s.Result != nil:
		p.result(s.Result)
	case s.Failure != nil:
		p.attempts(s.Failure.Attempts)
	}
	p.kept("", s.Kept)
	if s.Unstarted {
		p.field("Project", plain, string(s.Project)+", which has not started it")
		return
	}
	p.spentAndRecord(s)
	p.amendHint(s)
	switch {
	case s.Open:
		p.Hint("Hand it back", "belay resume "+string(s.ID))
	case s.State == task.Paused:
		p.Hint("Resume it", "belay resume "+string(s.ID))
	case s.Result != nil && s.Result.NoChange:
	case s.Result != nil && s.Result.PullRequest != "":
		p.Hint("Review it", s.Result.PullRequest)
	case s.Unlanded():
		p.Hint("Take it", "git cherry-pick "+s.Branch)
	case s.Collected.MergedIn != "":
	case s.Result != nil && s.Result.Landed == "":
		p.takeHints(s)
	case slices.ContainsFunc(s.Kept, func(k task.Kept) bool { return k.Kind == task.KeptWorktree }):
	case s.Result == nil && s.Checkpoint != "" && s.Checkpoint != s.Base:
		p.literal("Work", plain, fmt.Sprintf("kept, unverified, as %s; see it with: belay diff %s", s.Checkpoint.Short(), s.ID))
	}
	p.retryHint(s)
}

func (p *Printer) amendHint(s task.Status) {
	if s.State == task.Done {
		p.Hint("Amend it", "belay amend "+string(s.ID)+` "TEXT"`)
	}
}

// takeHints offer the ways to take a branch. "Take it" stays the last line of a done task.
func (p *Printer) takeHints(s task.Status) {
	if s.State == task.Done && s.Snapshot == nil {
		p.Hint("Land it", "belay land "+string(s.ID))
	}
	p.Hint("Take it", s.TakeCommand())
}

// retryHint says what a task that did not finish has left standing, and how to take it up.
func (p *Printer) retryHint(s task.Status) {
	if !s.State.Ended() || s.State == task.Done || s.Parts != nil {
		return
	}
	if w := s.Previous; w != nil {
		p.field("Earlier", plain, fmt.Sprintf("the verified work is still on %s, at %s", w.Branch, w.Commit.Short()))
	}
	if s.IsCollected() {
		return
	}
	id := s.ID
	if task.Retry.Check(s) != nil {
		id = s.Project
	}
	p.Hint("Retry it", "belay retry "+string(id))
}

// spentAndRecord prints what a task stands on, what it cost, and where its record is.
func (p *Printer) spentAndRecord(s task.Status) {
	if s.Snapshot != nil {
		p.field("Base", plain, s.Snapshot.Line()+"; merging or pushing the branch would publish it")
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
			p.field(fmt.Sprintf("Amend %d", a.Number), plain, fmt.Sprintf("%s (%s; %s)", task.Clip(task.OneLine(a.Request), 80), outcome, cost(a.Spent)))
		}
	}
	p.watch(s)
	if s.Reopened.Number > 0 {
		p.field("Spent", plain, fmt.Sprintf("%s in all; the last run took %s", spending(s), display.Took(s)))
	} else {
		p.field("Spent", plain, fmt.Sprintf("%s, in %s", spending(s), display.Took(s)))
	}
	if s.IsCollected() {
		p.field("Record", plain, "removed by belay gc on "+s.Collected.At.Local().Format(time.DateOnly)+", with its logs and checkpoints")
		return
	}
	p.literal("Record", plain, s.Dir)
}

func (p *Printer) headline(s task.Status) {
	say := func(tone display.Tone, word, rest string) {
		p.println(p.bold(tone, word) + p.paint(plain, rest))
	}
	switch {
	case s.Unlanded():
		say(bad, "Taken back: ", s.Result.Unlanded)
	case s.State == task.Done && s.IsProject:
		say(good, "Done: ", s.Result.Summary)
	case s.Parts != nil:
		say(warning, "Split: ", "its work goes on as "+task.JoinIDs(s.Parts, ", "))
	case s.State == task.Done && s.Result.NoChange:
		say(good, "Done, with no change: ", "the task needed none.")
	case s.State == task.Done:
		say(good, "Done: ", fmt.Sprintf("%s at %s, %s", s.Branch, s.Commit.Short(), s.Result.Stat))
	case s.State == task.Failed:
		say(bad, "Failed: ", s.Failure.Reason)
	case s.State == task.Cancelled:
		say(warning, "Cancelled.", "")
	case s.Doing == "":
		say(plain, fmt.Sprintf("%s is %s.", s.ID, s.State), "")
	default:
		say(plain, fmt.Sprintf("%s is %s: ", s.ID, s.State), s.Doing)
	}
}

// rescoping warns that what follows is not about the task that was asked for.
func (p *Printer) rescoping(r *task.Rescoping) {
	if r == nil {
		return
	}
	p.field("Rescoped", warning, "to: "+task.OneLine(r.Task))
	p.field("Original", plain, task.OneLine(r.Original))
	for _, dropped := range r.Dropped {
		p.field("Dropped", warning, dropped)
	}
}

func (p *Printer) result(r *task.Result) {
	for _, line := range r.Checks.Unreached.Lines() {
		p.field("Not run", warning, line)
	}
	for _, exception := range r.Exceptions.Lines() {
		p.field("Exception", warning, exception)
	}
	for _, grant := range r.Checks.Grants {
		p.field("Granted", warning, "by you: "+grant.What)
	}
	if lines := r.ProofLines(); len(lines) > 0 {
		p.field("Proof", plain, strings.Join(lines, "\n"))
	}
	for _, f := range r.Flags {
		p.field("Flag", warning, f.Where+": "+f.Detail)
	}
	p.field("Summary", plain, r.Summary)
	for _, edit := range r.ByPerson {
		p.field("By you", plain, edit.Line())
	}
	for _, caveat := range r.Caveats {
		p.field("Caveat", warning, caveat)
	}
	p.field("Verified", plain, display.Verified(r))
	for _, left := range r.Checks.LeftOut {
		p.field("Left out", warning, left.Line())
	}
	for _, name := range r.Checks.Flakes() {
		p.field("Flaky", warning, name)
	}
	for _, note := range r.Notes {
		p.field("Note", plain, note.Where+": "+note.Problem)
	}
	if r.Landed != "" {
		p.field("Landed", plain, "on "+r.Landed)
	}
}

// attempts prints a line for each round, and the last one's evidence.
func (p *Printer) attempts(attempts []task.Attempt) {
	const evidence = 1200
	for i, a := range attempts {
		p.field(fmt.Sprintf("Round %d", a.Round), plain, task.OneLine(cmp.Or(a.Approach, a.Summary)))
		for _, f := range a.Findings[:min(len(a.Findings), 3)] {
			text := f.Line()
			if i == len(attempts)-1 {
				text = f.Where + ": " + task.ClipMiddle(f.Problem, evidence)
			}
			p.field("", faint, text)
		}
	}
}

// kept prints the work that is not on a task's branch, and where it is.
func (p *Printer) kept(prefix string, kept []task.Kept) {
	for _, k := range kept {
		p.field("Kept", warning, prefix+k.What())
		p.literal("", plain, k.Where())
	}
}

var cost, dollars, tokens = display.Cost, display.Dollars, display.Tokens

// share is a spend against the cap that can be trusted to stop it, in few columns.
func share(s task.Status) string {
	if s.Spent.Unpriced && s.Spent.AssumedFor == "" {
		return cost(s.Spent) + " of " + tokens(s.Budget.Tokens)
	}
	return cost(s.Spent) + " of " + dollars(s.Budget.USD)
}

// spending is a spend against both caps.
func spending(s task.Status) string {
	money := dollars(s.Spent.USD) + " of " + dollars(s.Budget.USD)
	use := tokens(s.Spent.Tokens) + " of " + tokens(s.Budget.Tokens) + " tokens"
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

// Reached says which caps a task has used up.
func Reached(s task.Status) (dollars, tokens bool) {
	left := s.Budget.Less(s.Spent)
	tokens = left.Tokens <= 0
	return !tokens || task.Budget{USD: left.USD, Tokens: 1}.Empty(), tokens
}

// Status prints a task's timeline and where it stands.
func (p *Printer) Status(s task.Status) {
	p.Heading(fmt.Sprintf("%s: %s", s.ID, s.Title))
	generation, since := 0, s.Started
	recreated := slices.ContainsFunc(s.Timeline, func(e task.Event) bool { return e.Kind == task.EventRecreated })
	for _, e := range s.Timeline {
		switch {
		case e.Kind == task.EventAmended, e.Kind == task.EventRetried, e.Kind == task.EventSubmittedForLanding:
			since = e.At
			p.Heading("Taken up again on " + e.At.Local().Format("Jan 2, at 15:04"))
		case recreated && e.Generation > generation:
			p.Heading(fmt.Sprintf("Generation %d", e.Generation))
		}
		generation = e.Generation
		for _, line := range p.event(e, since) {
			p.println(line)
		}
	}
	if s.Result != nil && !s.IsProject {
		p.println("")
		p.Heading("Receipt")
		for _, fact := range s.Result.Facts(s.Commit, s.Base) {
			p.field(fact.Label, plain, fact.Text)
		}
	}
	p.println("")
	p.Outcome(s)
}

// event is the painted lines of one event.
func (p *Printer) event(e task.Event, started time.Time) []string {
	stamp := p.stamp(e.At.Sub(started))
	line := stamp + p.paint(display.EventTone(e.Kind), e.Kind.Mark()+" "+e.Heading())
	if e.Text != "" {
		line += p.paint(plain, ": "+e.Text)
	}
	lines := []string{p.fit(line)}
	for _, detail := range e.Details {
		lines = append(lines, p.fit(strings.Repeat(" ", columnsOf(stamp)+2)+p.paint(faint, detail)))
	}
	return lines
}

// stamp is the margin of a line: the time since the task started.
func (p *Printer) stamp(elapsed time.Duration) string {
	if p.narrow() {
		return p.paint(faint, display.Clock(elapsed)+" ")
	}
	return p.paint(faint, fmt.Sprintf("%7s  ", display.Clock(elapsed)))
}
