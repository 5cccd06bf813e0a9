package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
)

// publish brings the four pages up to date.
func (r Record) publish(status task.Status, log eventLog) (err error) {
	for name, write := range map[string]func(*page, task.Status, eventLog){
		"STATUS.md": writeStatus, "ITERATIONS.md": writeIterations, "LAST_ERROR.md": writeLastError,
	} {
		err = errors.Join(err, overwrite(r.path(name), render(write, status, log)))
	}
	return errors.Join(err, r.publishPlan(render(writeTodo, status, log)))
}

func render(write func(*page, task.Status, eventLog), status task.Status, log eventLog) []byte {
	var p page
	write(&p, status, log)
	return append(bytes.TrimRight(p.Bytes(), "\n"), '\n')
}

func writeIterations(p *page, status task.Status, log eventLog) {
	p.block("# Iterations of %s", string(status.ID))
	generation := -1
	for _, e := range log {
		if e.Kind == task.EventStarted || e.Kind == task.EventIgnored {
			continue
		}
		if e.Generation != generation {
			generation = e.Generation
			p.block("## Generation %s", strconv.Itoa(generation))
		}
		if e.Kind == task.EventSubmitted || e.Kind == task.EventBlocked || e.Kind == task.EventEscalated {
			p.block("### %s", e.Heading())
		} else {
			p.block("#### %s", e.Heading())
		}
		p.entry(e)
	}
	if generation < 0 {
		p.block("No round has ended yet.")
	}
}

// entry shows all that an entry holds below its heading.
func (p *page) entry(e logLine) {
	p.block("%s", e.Text)
	p.field("Approach", e.Approach)
	p.field("Checkpoint", string(e.Commit))
	if len(e.Findings) == 0 { // or else the details are their first lines
		for _, detail := range e.Details {
			p.line("- %s", detail)
		}
	}
	if e.Body != e.Text {
		p.verbatim(e.Body)
	}
	p.findings(e.Findings)
}

func writeLastError(p *page, status task.Status, log eventLog) {
	p.block("# Last error of %s", string(status.ID))
	failure, since, found := log.lastError()
	if !found {
		p.block("There has been no error.")
		return
	}
	if i := slices.IndexFunc(since, func(e logLine) bool { return e.resolves(failure) }); i >= 0 {
		p.block("**Overcome** at %s: %s.", stamp(since[i].At), since[i].Heading())
	} else {
		p.block("**Not overcome.**")
	}
	p.failure(failure)
	// The reason for giving a task up is seldom the error that it met.
	if cause, _, found := log[:len(log)-len(since)-1].lastError(); found && failure.Kind == task.EventFailed {
		p.block("The last error before that:")
		p.failure(cause)
	}
}

func (p *page) failure(e logLine) {
	p.block("## %s", e.Heading())
	p.block("Generation %s, at %s.", strconv.Itoa(e.Generation), stamp(e.At))
	p.entry(e)
}

func writeTodo(p *page, status task.Status, log eventLog) {
	progress := log.progress()
	if status.State == task.Done {
		progress.passed, progress.open = len(task.Stages()), nil
	}
	p.block("# To do for %s", string(status.ID))
	p.block("## Stages of generation %s", strconv.Itoa(status.Generation))
	for i, role := range task.Stages() {
		switch {
		case !status.Pipeline.Runs(role):
		case i < progress.passed:
			p.line("- [x] %s", role.Label())
		default:
			p.line("- [ ] %s", role.Label())
		}
	}
	p.block("## Open findings")
	open := task.Blockers(progress.open)
	p.findings(open)
	if len(open) == 0 {
		p.block("None.")
	}
	if !status.Pipeline.Runs(task.Planner) {
		return
	}
	p.block("## Approved plan")
	p.verbatim(progress.plan)
	if progress.plan == "" {
		p.block("None yet.")
	}
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05 UTC") }

func writeStatus(p *page, status task.Status, log eventLog) {
	p.block("# Status of %s", string(status.ID))
	p.field("Task", status.Title)
	p.field("State", string(status.State))
	p.field("Stage", status.Stage.Label())
	p.field("Doing", status.Doing)
	p.field("Generation", strconv.Itoa(status.Generation))
	p.field("Spent", status.Spent.String())
	p.field("Budget", status.Budget.String())
	p.field("Checkpoint", string(status.Checkpoint))
	if status.Result != nil {
		p.field("Branch", status.Branch)
		p.field("Proof", strings.Join(status.Result.ProofLines(), "; "))
		for _, flag := range status.Result.FlagLines() {
			p.field("Flag", flag)
		}
		p.field("Checks", status.Result.Checks.Line())
	}
	if status.Failure != nil {
		p.field("Failure", status.Failure.Reason)
	}
	for _, a := range status.Amendments {
		p.field(fmt.Sprintf("Amendment %d", a.Number), task.OneLine(a.Request))
	}
	for _, kept := range status.Kept {
		p.field("Kept", kept.Line())
	}
	if status.Question != nil {
		p.question(status.ID, *status.Question)
	}
	if status.Rescoped != nil {
		p.rescoping(*status.Rescoped)
	}
	if status.Result != nil && len(status.Result.Caveats) > 0 {
		p.block("## The worker's caveats")
		p.verbatim(strings.Join(status.Result.Caveats, "\n\n"))
	}
	if status.Result != nil && status.Result.Receipt != "" {
		p.block("## Receipt")
		p.verbatim(status.Result.Receipt)
	}
	p.timeline(log)
}

func (p *page) question(id task.ID, q task.Question) {
	p.block("## Question %s", strconv.Itoa(q.Number))
	p.block("%s", q.Why)
	for _, tried := range q.Tried {
		p.field("Tried", tried)
	}
	for _, ask := range q.Asks {
		p.field("Asks", ask)
	}
	p.verbatim(q.Evidence)
	p.block("Answer with one of:")
	var commands strings.Builder
	for _, action := range q.Options {
		fmt.Fprintf(&commands, "belay decide %s %s%s\n", id, action, answerFlags[action])
	}
	p.verbatim(commands.String())
}

var answerFlags = map[task.Action]string{
	task.Instruct: ` -m "what to do"`,
	task.Reject:   ` -m "what to change"`,
	task.Recreate: ` -m "what to do instead"`,
	task.Extend:   " --budget USD --budget-tokens N",
}

func (p *page) rescoping(r task.Rescoping) {
	p.block("## Rescoped")
	p.block("The request was:")
	p.verbatim(r.Original)
	p.block("The task is now:")
	p.verbatim(r.Task)
	for _, dropped := range r.Dropped {
		p.field("Dropped", dropped)
	}
}

func (p *page) timeline(log eventLog) {
	p.block("## Timeline")
	if len(log) == 0 {
		p.block("Nothing has happened yet.")
	}
	for i, e := range log {
		if i == 0 || e.Generation != log[i-1].Generation {
			p.block("### Generation %s", strconv.Itoa(e.Generation))
		}
		p.line("- %s **%s** %s", stamp(e.At), e.Heading(), e.Text)
		for _, detail := range e.Details {
			p.line("  - %s", detail)
		}
	}
}
