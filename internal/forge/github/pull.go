package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// Belay's part of a description lies between these. The rest is people's.
const (
	openingMark = "<!-- belay:begin -->"
	closingMark = "<!-- belay:end -->"
)

// Proposal is a pull request as it should be.
type Proposal struct {
	task.PullRequest
	Branch string
	Commit task.Commit
	Description
}

// Propose calls push, leaves the branch with one pull request, and returns its URL.
// It can be cut off anywhere and called again. A pull request for this commit that
// has been merged or closed meanwhile stays so, and nothing is pushed.
func (c *Client) Propose(ctx context.Context, p Proposal, push func() error) (string, error) {
	existing, err := c.find(ctx, p)
	if err != nil || existing.GetState() == "closed" {
		return existing.GetHTMLURL(), err
	}
	if err := push(); err != nil {
		// People may have built on an earlier attempt's push.
		if there, _ := c.Contains(ctx, Repo(p.Head), p.Branch, p.Commit); !there {
			return "", err
		}
	}
	owner, name := Repo(p.Repo).split()
	body := splice(existing.GetBody(), p.Body)
	if existing != nil {
		if body != existing.GetBody() {
			_, _, err = c.rest.PullRequests.Edit(ctx, owner, name, existing.GetNumber(), &rest.PullRequest{Body: &body})
		}
		return existing.GetHTMLURL(), c.explain("update the pull request", err)
	}
	request := &rest.NewPullRequest{Title: &p.Title, Body: &body, Base: &p.Base, Head: new(p.head())}
	if headOwner, headName := Repo(p.Head).split(); p.Head != p.Repo && headOwner == owner {
		request.HeadRepo = &headName // the owner alone does not tell this fork from its parent
	}
	created, _, err := c.rest.PullRequests.Create(ctx, owner, name, request)
	return created.GetHTMLURL(), c.explain("open the pull request", err)
}

func (p Proposal) head() string {
	owner, _ := Repo(p.Head).split()
	return owner + ":" + p.Branch
}

// find returns the branch's open pull request, whatever base a person has given
// it, or else a closed one for this very commit, or nil.
func (c *Client) find(ctx context.Context, p Proposal) (found *rest.PullRequest, err error) {
	owner, name := Repo(p.Repo).split()
	pulls, _, err := c.rest.PullRequests.List(ctx, owner, name,
		&rest.PullRequestListOptions{State: "all", Head: p.head(), ListOptions: rest.ListOptions{PerPage: pageSize}})
	for _, pull := range pulls {
		switch head := pull.GetHead(); {
		case head.GetRef() != p.Branch || !Repo(p.Head).Is(Repo(head.GetRepo().GetFullName())):
		case pull.GetState() == "open":
			return pull, nil
		case head.GetSHA() == string(p.Commit):
			found = pull
		}
	}
	return found, c.explain("look for the pull request", err)
}

// splice puts Belay's part into a description.
func splice(description, part string) string {
	before, rest, opened := strings.Cut(description, openingMark)
	_, after, closed := strings.Cut(rest, closingMark)
	switch {
	case !opened && before != "":
		before += "\n\n"
	case opened && !closed:
		after = rest
	}
	return before + openingMark + "\n" + part + closingMark + after
}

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
		text := task.ClipMiddle(escapeMarkdown(redact(strings.Join(lines, "\n"))), size)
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
	return Description{Title: task.OneLine(escapeMarkdown(redact(s.Title))), Body: body.String()}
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

// joiner is invisible, and keeps GitHub from reading what it is put into.
const joiner = "\u2060"

var (
	reference = lazy.Compile(`(?i)(#|\bGH-|/issues/|/pull/)(\d)`)
	mention   = lazy.Compile(`\B@\b`)
	fenceRun  = lazy.Compile("`{3,}")
	control   = lazy.Compile(`[\x00-\x08\x0b-\x1f\x7f]`)
)

// escapeMarkdown keeps text inside its code block and Belay's marks. It also breaks mentions
// and references, since a title has no code block, nor has the commit message that
// a squash makes of a description.
func escapeMarkdown(text string) string {
	text = control.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
	text = reference.ReplaceAllString(text, "${1}"+joiner+"${2}")
	text = mention.ReplaceAllString(text, "@"+joiner)
	text = fenceRun.ReplaceAllStringFunc(text, func(run string) string { return strings.Repeat("`"+joiner, len(run)) })
	return strings.ReplaceAll(text, "<!--", "<!"+joiner+"--")
}
