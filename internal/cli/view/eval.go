package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/tools/eval"
	"github.com/belay/belay/internal/ui/display"
)

// EvalTerms says what an evaluation may spend, before it does anything.
func (p *Printer) EvalTerms(r eval.Report, dry bool, notices []string) {
	title := "Evaluating"
	if dry {
		title = "A dry run: the checks run, and no model is called"
	}
	p.Heading(title, append(slices.Clone(notices),
		fmt.Sprintf("Budget: %s in all; each arm stops at %s a commit", caps(r.Budget), caps(r.TaskBudget)))...)
}

func caps(b task.Budget) string { return dollars(b.USD) + " or " + tokens(b.Tokens) + " tokens" }

// EvalProgress prints a line as each step of an evaluation starts and ends.
func (p *Printer) EvalProgress() eval.Progress { return evalProgress{p} }

type evalProgress struct{ *Printer }

func (p evalProgress) Validating(commit task.Commit, subject string) {
	p.println(p.fit(p.paint(plain, "Validating "+commit.Short()+" "+subject)))
}

func (p evalProgress) Validated(skipped string) {
	if skipped == "" {
		p.marked("  ", good, "its tests fail before it, and pass with it")
		return
	}
	p.println(p.paint(faint, "  - skipped: "+skipped))
}

var armNames = map[eval.Arm]string{eval.Alone: "the agent alone", eval.Pipeline: "the pipeline"}

func (p evalProgress) TrialStarted(c eval.Case, arm eval.Arm) {
	p.println(p.fit(p.paint(plain, fmt.Sprintf("Running %s on %s %s", armNames[arm], c.Commit.Short(), c.Subject))))
}

func (p evalProgress) TrialEnded(t eval.Trial) {
	grade := cmp.Or(map[eval.Verdict]display.Tone{eval.Solved: good, eval.FalseDone: bad}[t.Verdict], warning)
	p.marked("  ", grade, fmt.Sprintf("%s, %s, %s", verdictName(t.Verdict), cost(t.Spent), wholeSeconds(t.Seconds)))
	if t.Verdict == eval.Errored {
		p.println(p.paint(faint, "    "+task.OneLine(t.Why)))
	}
}

func verdictName(v eval.Verdict) string {
	if v == eval.FalseDone {
		return "falsely done"
	}
	return strings.ReplaceAll(string(v), "_", " ")
}

func wholeSeconds(s float64) string {
	return time.Duration(s * float64(time.Second)).Round(time.Second).String()
}

// EvalSkipped lists the commits that were passed over, by reason.
func (p *Printer) EvalSkipped(r eval.Report) {
	const maxShown = 3
	if len(r.Skipped) == 0 {
		return
	}
	var reasons []string
	groups := map[string][]eval.Skip{}
	for _, skip := range r.Skipped {
		if groups[skip.Reason] == nil {
			reasons = append(reasons, skip.Reason)
		}
		groups[skip.Reason] = append(groups[skip.Reason], skip)
	}
	p.Heading("Skipped " + task.Count(len(r.Skipped), "commit"))
	for _, reason := range reasons {
		group := groups[reason]
		p.Line("  " + reason)
		for _, skip := range group[:min(len(group), maxShown)] {
			p.println(p.fit(p.paint(faint, "    "+skip.Commit.Short()+" "+skip.Subject)))
			if skip.Detail != "" {
				p.println(p.paint(faint, "      "+skip.Detail))
			}
		}
		if more := len(group) - maxShown; more > 0 {
			p.println(p.paint(faint, fmt.Sprintf("    and %d more, which --json lists", more)))
		}
	}
	p.Line("")
}

// EvalPlan prints the commits that an evaluation would replay.
func (p *Printer) EvalPlan(r eval.Report) {
	p.EvalSkipped(r)
	rows := []string{"COMMIT\tFIX\tHELD BACK\tTASK"}
	for _, c := range r.Cases {
		rows = append(rows, fmt.Sprintf("%s\t%s, +%d -%d\t%s\t%s",
			c.Commit.Short(), task.Count(c.Fix.Files, "file"), c.Fix.Added, c.Fix.Deleted, task.Count(len(c.HeldBack), "file"), c.Subject))
	}
	p.table(rows)
	p.Line("")
	p.Line(fmt.Sprintf("Nothing was spent. Without --dry-run, replaying %s may cost up to %s.", task.Count(len(r.Cases), "commit"), dollars(r.Budget.USD)))
}

// Eval prints each trial, the totals, and what they do and do not show.
func (p *Printer) Eval(r eval.Report) {
	p.EvalSkipped(r)
	rows := []string{"COMMIT\tARM\tRESULT\tCOST\tTOKENS\tTIME\tTASK"}
	var notes []string
	for _, c := range r.Cases {
		commit, subject := c.Commit.Short(), c.Subject
		for _, arm := range eval.Arms() {
			t := c.Trial(arm)
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", commit, arm, verdictName(t.Verdict), usage(t.Spent, t.Seconds), subject))
			commit, subject = "", ""
			if t.Why != "" {
				notes = append(notes, fmt.Sprintf("%s %s: %s", c.Commit.Short(), arm, t.Why))
			}
		}
	}
	p.table(rows)
	p.Line("")
	if notes != nil {
		p.Line(strings.Join(notes, "\n") + "\n")
	}
	if r.Compared > 0 {
		total := func(arm eval.Arm, t eval.Total) string {
			return fmt.Sprintf("%s\t%d of %d\t%d\t%d\t%s", arm, t.Solved, r.Compared, t.FalseDone, t.NotDone, usage(t.Spent, t.Seconds))
		}
		p.table([]string{"ARM\tSOLVED\tFALSELY DONE\tNOT DONE\tCOST\tTOKENS\tTIME", total(eval.Alone, r.Alone), total(eval.Pipeline, r.Pipeline)})
		p.Line("\n" + significance(r) + "\n")
	}
	p.field("Pipeline", plain, string(r.PipelineName))
	p.field("Spent", plain, display.Share(task.Status{Spent: r.Spent, Budget: r.Budget}))
	p.field("Results", plain, r.Dir)
	if r.Stopped != "" {
		p.field("Unfinished", warning, task.Count(len(r.Cases)-r.Compared, "commit")+", which the totals leave out.\n"+stopAdvice[r.Stopped])
	}
}

// usage fills the columns of cost, tokens and time.
func usage(s task.Spend, seconds float64) string {
	money := dollars(s.USD)
	switch {
	case s.Unpriced && s.USD == 0:
		money = "unknown"
	case s.Unpriced:
		money += "+"
	}
	return money + "\t" + tokens(s.Tokens) + "\t" + wholeSeconds(seconds)
}

func significance(r eval.Report) string {
	const level = 0.05
	sample := task.Count(r.Compared, "commit")
	if r.Alone.OnlySolved+r.Pipeline.OnlySolved == 0 {
		return "Neither arm solved a commit that the other did not. A sample of " + sample + " cannot show that they are equally good."
	}
	split := fmt.Sprintf("Of %s, only the pipeline solved %d and only the agent alone %d.\n", sample, r.Pipeline.OnlySolved, r.Alone.OnlySolved)
	if r.Chance > level {
		return split + fmt.Sprintf("This shows no difference: equally good arms split at least so unevenly %.0f%% of the time.", 100*r.Chance)
	}
	return split + fmt.Sprintf("That is unlikely to be chance (p = %.2g), but it holds only for this agent and commits like these.", r.Chance)
}

var stopAdvice = map[eval.Stop]string{
	eval.OutOfBudget: "What is left of the budget cannot cover another commit. To go on, run again with a higher --budget or --budget-tokens.",
	eval.Errors:      "Errors are not scored. Mend their cause, and run again to go on.",
	eval.Interrupted: "Run the same command again to go on.",
}
