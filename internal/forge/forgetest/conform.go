package forgetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// Conform tests a server's driver against the contract of forge.Forge.
func Conform(t *testing.T, server Server) {
	for _, c := range []struct {
		name string
		run  func(*scene)
	}{
		{"accounts", accounts},
		{"refusals", refusals},
		{"branches", branches},
		{"issues", issues},
		{"labelling", labelling},
		{"pull-requests", pullRequests},
		{"forks", forks},
		{"conflicts", conflicts},
		{"comments", comments},
		{"statuses", statuses},
		{"paging", paging},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &scene{T: t, server: server, forge: Connect(t, server, server.Token(Agent)), ctx: t.Context(), clone: NewClone(t)}
			s.repo = server.NewRepo(c.name)
			s.base = s.clone.Commit("a.txt", "one\ntwo\nthree\n")
			s.clone.Push(server.Remote(s.repo, Owner), "main")
			s.awaitTip(s.repo, "main", s.base)
			c.run(s)
		})
	}
}

// Connect returns the server's driver with a token, on the HTTP client that Belay uses.
func Connect(t testing.TB, server Server, token string) forge.Forge {
	t.Helper()
	home, err := url.Parse(server.URL())
	if err != nil {
		t.Fatal(err)
	}
	api := server.Driver().API(home)
	f, err := server.Driver().New(api, forge.NewHTTPClient(api, token, http.DefaultTransport))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Eventually asks until done holds, since a forge does some of its work after it has answered.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.After(3 * time.Minute)
	for ticks := time.Tick(100 * time.Millisecond); !done(); {
		select {
		case <-ticks:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// scene is a repository with one commit, as the account Agent sees it.
type scene struct {
	*testing.T
	server Server
	forge  forge.Forge
	ctx    context.Context
	repo   forge.Repo
	clone  *Clone
	base   task.Commit
}

// result is what a call has returned.
type result[T any] struct {
	value T
	err   error
}

func try[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) in(s *scene) T {
	s.Helper()
	s.must(r.err)
	return r.value
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *scene) refused(what string, err error, statuses ...int) {
	s.Helper()
	if !forge.HasStatus(err, statuses...) {
		s.Errorf("%s: got %v, want a *forge.Error with a status among %v", what, err, statuses)
	}
}

func (s *scene) awaitTip(repo forge.Repo, branch string, commit task.Commit) {
	s.Helper()
	Eventually(s, "the tip of "+branch, func() bool {
		tip, err := s.forge.Tip(s.ctx, repo, branch)
		// Gitea fails until it has taken note of a repository's first push.
		if !forge.HasStatus(err, http.StatusNotFound, http.StatusInternalServerError) {
			s.must(err)
		}
		return tip == commit
	})
}

// push commits a.txt on top of the first commit, as a branch of head.
func (s *scene) push(head forge.Repo, branch, content string) task.Commit {
	s.Helper()
	s.clone.Git("checkout", "--detach", string(s.base))
	commit := s.clone.Commit("a.txt", content)
	s.clone.Push(s.server.Remote(head, Agent), branch)
	s.awaitTip(head, branch, commit)
	return commit
}

// propose opens a pull request that changes the three lines of a.txt.
func (s *scene) propose(head forge.Repo, branch, title string) forge.PullRequest {
	s.Helper()
	commit := s.push(head, branch, fmt.Sprintf("%s\n%s\n3\n", head, branch))
	opened := try(s.forge.Open(s.ctx, s.repo, forge.NewPullRequest{Head: head, Branch: branch, Base: "main", Title: title, Body: markdown})).in(s)
	s.equal("the state of a new pull request", opened.State, forge.Open)
	if opened.URL == "" || opened.Conflicts {
		s.Errorf("Open returned %+v", opened)
	}
	return s.awaitPullRequest(opened.Number, "its head", func(p forge.PullRequest) bool { return p.Head == commit })
}

func (s *scene) awaitPullRequest(number int, what string, done func(forge.PullRequest) bool) (p forge.PullRequest) {
	s.Helper()
	Eventually(s, fmt.Sprintf("pull request %d to show %s", number, what), func() bool {
		p = try(s.forge.PullRequest(s.ctx, s.repo, number)).in(s)
		return done(p)
	})
	return p
}

func each[T, U any](items []T, field func(T) U) []U {
	var fields []U
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}

func said(c forge.Comment) string        { return c.Author.Login + ": " + c.Body }
func issueNumber(i forge.Issue) int      { return i.Number }
func pullNumber(p forge.PullRequest) int { return p.Number }

// markdown must come back as it was sent.
const markdown = "Größe & `<b>`\n\n<!-- unseen -->\n- \"last\""

func accounts(s *scene) {
	me := try(s.forge.Me(s.ctx)).in(s)
	if me.Login != Agent || me.ID == 0 {
		s.Errorf("Me = %+v", me)
	}
	s.equal("the repository", try(s.forge.Repository(s.ctx, s.repo)).in(s), forge.Repository{Name: s.repo, DefaultBranch: "main"})

	number := s.server.NewIssue(s.repo, Owner, "Who may write?", "Say.")
	for _, account := range []string{Owner, Agent, Writer, Stranger} {
		s.server.CommentOnIssue(s.repo, number, account, "I")
	}
	mayWrite := map[string]bool{}
	for _, c := range try(s.forge.IssueComments(s.ctx, s.repo, number)).in(s) {
		mayWrite[c.Author.Login] = try(s.forge.MayWrite(s.ctx, s.repo, c.Author)).in(s)
		s.equal("whether "+c.Author.Login+" has the token's id", c.Author.ID == me.ID, c.Author.Login == Agent)
	}
	s.equal("who may write", mayWrite, map[string]bool{Owner: true, Agent: true, Writer: true, Stranger: false})
	for _, nobody := range []forge.User{{}, {Login: "nobody", ID: 987654}} {
		s.equal(fmt.Sprintf("whether %+v may write", nobody), try(s.forge.MayWrite(s.ctx, s.repo, nobody)).in(s), false)
	}
}

func refusals(s *scene) {
	wrong := Connect(s, s.server, "0123456789abcdef0123456789abcdef01234567")
	s.refused("a wrong token's account", try(wrong.Me(s.ctx)).err, http.StatusUnauthorized)
	s.refused("a wrong token's repository", try(wrong.Repository(s.ctx, s.repo)).err, http.StatusUnauthorized)
	s.refused("a wrong token's issues", try(wrong.LabelledIssues(s.ctx, s.repo, "belay")).err, http.StatusUnauthorized)
	// An expired token must not make a writer a stranger, whose comment would be passed over.
	s.refused("a wrong token's writers", try(wrong.MayWrite(s.ctx, s.repo, forge.User{Login: Writer, ID: 3})).err, http.StatusUnauthorized)

	s.refused("a missing repository", try(s.forge.Repository(s.ctx, Owner+"/missing")).err, http.StatusNotFound)
	s.refused("a missing issue", try(s.forge.Issue(s.ctx, s.repo, 999)).err, http.StatusNotFound)
	s.refused("a missing pull request", try(s.forge.PullRequest(s.ctx, s.repo, 999)).err, http.StatusNotFound)
	s.refused("a missing branch", try(s.forge.Tip(s.ctx, s.repo, "missing")).err, http.StatusNotFound)

	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	if _, err := s.forge.Repository(ended, s.repo); !errors.Is(err, context.Canceled) {
		s.Errorf("a call whose context has ended: got %v", err)
	}
}

func branches(s *scene) {
	ahead := s.push(s.repo, "belay/topic", "ahead\n")
	aside := s.push(s.repo, "aside", "aside\n")
	unpushed := s.clone.Commit("a.txt", "unpushed\n")
	for _, c := range []struct {
		what, branch string
		commit       task.Commit
		want         bool
	}{
		{"its tip", "belay/topic", ahead, true},
		{"an ancestor", "belay/topic", s.base, true},
		{"a descendant", "main", ahead, false},
		{"another branch's commit", "belay/topic", aside, false},
		{"a commit that was never pushed", "aside", unpushed, false},
		{"anything, if it is missing,", "missing", s.base, false},
	} {
		s.equal("whether a branch contains "+c.what, try(s.forge.Contains(s.ctx, s.repo, c.branch, c.commit)).in(s), c.want)
	}
}

func issues(s *scene) {
	labelled := func(label string) []int {
		return each(try(s.forge.LabelledIssues(s.ctx, s.repo, label)).in(s), issueNumber)
	}
	first := s.server.NewIssue(s.repo, Stranger, "First", markdown)
	other := s.server.NewIssue(s.repo, Writer, "Other", "Text.")
	last := s.server.NewIssue(s.repo, Writer, "Last", "")
	s.equal("the issues of a label that does not exist", labelled("for belay"), []int{})
	s.server.Label(s.repo, last, Writer, "for belay")
	s.server.Label(s.repo, first, Writer, "for belay")
	s.server.Label(s.repo, other, Writer, "bug")
	s.propose(s.repo, "topic", "No issue")
	s.equal("the labelled issues", labelled("for belay"), []int{first, last})

	s.server.CommentOnIssue(s.repo, first, Stranger, "Please.")
	s.must(s.forge.CommentOnIssue(s.ctx, s.repo, first, markdown))
	all := try(s.forge.IssueComments(s.ctx, s.repo, first)).in(s)
	s.equal("the comments", each(all, said), []string{Stranger + ": Please.", Agent + ": " + markdown})
	s.identified(all)

	got := try(s.forge.Issue(s.ctx, s.repo, first)).in(s)
	if got.Author.Login != Stranger || got.Updated.IsZero() || !strings.HasSuffix(got.URL, fmt.Sprint("/", first)) {
		s.Errorf("Issue = %+v", got)
	}
	s.equal("the issue", got, forge.Issue{Number: first, Title: "First", Body: markdown, Comments: 2, URL: got.URL, Author: got.Author, Updated: got.Updated})

	s.server.EditIssue(s.repo, first, Stranger, "Renamed", "Rewritten.")
	got = try(s.forge.Issue(s.ctx, s.repo, first)).in(s)
	s.equal("the edited issue", []string{got.Title, got.Body}, []string{"Renamed", "Rewritten."})
}

// identified checks that each comment has an id of its own, a link and a time, and that the oldest is first.
func (s *scene) identified(all []forge.Comment) {
	s.Helper()
	seen := map[string]bool{"": true}
	for i, c := range all {
		if seen[c.ID] || c.URL == "" || c.Created.IsZero() || i > 0 && c.Created.Before(all[i-1].Created) {
			s.Errorf("comment %d lacks an id of its own, a link or its place in time: %+v", i, c)
		}
		seen[c.ID] = true
	}
}

func labelling(s *scene) {
	const title, body = "Title", "Body."
	edit := func(by, title, body string) func(int) {
		return func(number int) { s.server.EditIssue(s.repo, number, by, title, body) }
	}
	comment := func(number int) { s.server.CommentOnIssue(s.repo, number, Stranger, "Thanks.") }
	cases := []struct {
		name          string
		before, after []func(int)
		// editor may also go unnamed.
		editor string
		number int
	}{
		{name: "nothing"},
		{name: "an edit before the label", before: []func(int){edit(Stranger, "New", "New.")}},
		{name: "a comment", after: []func(int){comment}},
		{name: "another label", after: []func(int){func(number int) { s.server.Label(s.repo, number, Owner, "bug") }}},
		{name: "a new title", after: []func(int){edit(Stranger, "New", body)}, editor: Stranger},
		{name: "a new body", after: []func(int){edit(Stranger, title, "New.")}, editor: Stranger},
		{name: "a new body behind a comment", after: []func(int){edit(Stranger, title, "New."), comment}, editor: Stranger},
		{name: "a writer's edit", after: []func(int){edit(Writer, "New", "New.")}, editor: Writer},
	}
	for i, c := range cases {
		cases[i].number = s.server.NewIssue(s.repo, Stranger, title, body)
		for _, act := range c.before {
			act(cases[i].number)
		}
	}
	s.equal("who set a label that is not there", try(s.forge.Labelling(s.ctx, s.repo, cases[0].number, "belay")).in(s).By, forge.User{})

	// Forges tell the time in whole seconds.
	next := time.Now().Truncate(time.Second).Add(time.Second)
	Eventually(s, "the next second", func() bool { return time.Now().After(next) })

	for _, c := range cases {
		s.server.Label(s.repo, c.number, Writer, "belay")
		for _, act := range c.after {
			act(c.number)
		}
		got := try(s.forge.Labelling(s.ctx, s.repo, c.number, "belay")).in(s)
		wrongEditor := slices.ContainsFunc(got.Editors, func(u forge.User) bool { return u.Login != c.editor && u != forge.User{} })
		if got.By.Login != Writer || got.At.IsZero() || wrongEditor || (len(got.Editors) == 0) != (c.editor == "") {
			s.Errorf("after %s: Labelling = %+v, want it by %s with the editor %q", c.name, got, Writer, c.editor)
		}
	}
}

func pullRequests(s *scene) {
	from := func(branch string) []forge.PullRequest {
		return try(s.forge.PullRequests(s.ctx, s.repo, s.repo, branch)).in(s)
	}
	s.equal("the pull requests of a missing branch", from("belay/one"), []forge.PullRequest{})
	one, two := s.propose(s.repo, "belay/one", "One"), s.propose(s.repo, "belay/two", "Two")
	s.equal("the pull request", one, forge.PullRequest{Number: one.Number, URL: one.URL, Body: markdown, State: forge.Open, Base: "main", Head: one.Head, CI: s.repo, CICommit: one.Head})
	s.equal("a branch's pull requests", each(from("belay/one"), pullNumber), []int{one.Number})

	again := forge.NewPullRequest{Head: s.repo, Branch: "belay/one", Base: "main", Title: "Again"}
	s.refused("a second pull request", try(s.forge.Open(s.ctx, s.repo, again)).err, http.StatusConflict, http.StatusUnprocessableEntity)

	s.must(s.forge.SetBody(s.ctx, s.repo, two.Number, "New."))
	pushed := s.clone.Commit("b.txt", "more\n")
	s.clone.Push(s.server.Remote(s.repo, Writer), "belay/two")
	s.equal("the new body", s.awaitPullRequest(two.Number, "a push", func(p forge.PullRequest) bool { return p.Head == pushed }).Body, "New.")

	s.server.Close(s.repo, one.Number)
	s.server.Merge(s.repo, two.Number)
	for branch, want := range map[string]forge.State{"belay/one": forge.Closed, "belay/two": forge.Merged} {
		listed := from(branch)
		if len(listed) != 1 {
			s.Fatalf("%s has the pull requests %+v", branch, listed)
		}
		s.equal("the listed state of "+branch, listed[0].State, want)
		s.equal("the state of "+branch, try(s.forge.PullRequest(s.ctx, s.repo, listed[0].Number)).in(s).State, want)
	}
	s.equal("whether the base has what was merged", try(s.forge.Contains(s.ctx, s.repo, "main", pushed)).in(s), true)
}

func forks(s *scene) {
	fork := s.server.Fork(s.repo, Agent)
	own, forked := s.propose(s.repo, "belay/topic", "Own"), s.propose(fork, "belay/topic", "Forked")
	for head, want := range map[forge.Repo]int{s.repo: own.Number, fork: forked.Number} {
		s.equal("the pull requests from "+string(head), each(try(s.forge.PullRequests(s.ctx, s.repo, head, "belay/topic")).in(s), pullNumber), []int{want})
	}
	s.server.SetStatus(forked.CI, forked.CICommit, forge.Status{Name: "test", Outcome: forge.Failed}, "")
	forked = try(s.forge.PullRequest(s.ctx, s.repo, forked.Number)).in(s)
	s.equal("a fork's statuses", s.outcomes(forked.CI, forked.CICommit), map[string]forge.Outcome{"test": forge.Failed})
}

func conflicts(s *scene) {
	p := s.propose(s.repo, "belay/topic", "Topic")
	draft := s.propose(s.repo, "belay/draft", "WIP: not yet")
	s.equal("whether new pull requests conflict", []bool{p.Conflicts, draft.Conflicts}, []bool{false, false})

	moved := s.push(s.repo, "main", "moved\n")
	s.awaitPullRequest(p.Number, "a conflict", func(p forge.PullRequest) bool { return p.Conflicts })

	s.clone.Git("checkout", "--detach", string(p.Head))
	s.clone.Git("merge", "--strategy", "ours", "--message", "Merge main", string(moved))
	s.clone.Push(s.server.Remote(s.repo, Agent), "belay/topic")
	merged := task.Commit(s.clone.Git("rev-parse", "HEAD"))
	s.awaitPullRequest(p.Number, "no conflict", func(p forge.PullRequest) bool { return p.Head == merged && !p.Conflicts })
}

func comments(s *scene) {
	number := s.propose(s.repo, "belay/topic", "Topic").Number
	read := func(want ...string) map[string]forge.Comment {
		s.Helper()
		all := try(s.forge.Comments(s.ctx, s.repo, number)).in(s)
		s.identified(all)
		if got := slices.Sorted(slices.Values(each(all, said))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			s.Fatalf("got the comments %q, want %q", got, want)
		}
		byBody := map[string]forge.Comment{}
		for _, c := range all {
			byBody[c.Body] = c
		}
		return byBody
	}
	read()

	s.server.CommentOnPullRequest(s.repo, number, Stranger, "Aside")
	s.server.Review(s.repo, number, Writer, "Summary", LineComment{"a.txt", 1, "First"}, LineComment{"a.txt", 3, "Third"})
	s.server.Review(s.repo, number, Owner, "", LineComment{"a.txt", 2, "Second"})
	want := []string{Stranger + ": Aside", Writer + ": Summary", Writer + ": First", Writer + ": Third", Owner + ": Second"}
	before := read(want...)
	for body, line := range map[string]int{"First": 1, "Second": 2, "Third": 3} {
		if c := before[body]; c.Path != "a.txt" || c.Line != line || c.Thread == "" || c.Resolved || c.Hidden || c.Approves {
			s.Errorf("the comment on line %d is %+v", line, c)
		}
	}
	first := before["First"]
	s.equal("the review of a comment that was sent with another", before["Third"].Review, first.Review)
	s.equal("the review of a comment by itself", before["Aside"].Review, "")
	if first.Thread == before["Third"].Thread || first.Review != "" && first.Review == before["Second"].Review {
		s.Errorf("threads or reviews are mixed up: %+v", before)
	}

	s.must(s.forge.Reply(s.ctx, s.repo, number, first, markdown))
	s.must(s.forge.Reply(s.ctx, s.repo, number, before["Aside"], "To the aside"))
	s.must(s.forge.Reply(s.ctx, s.repo, number, forge.Comment{}, "To all"))
	want = append(want, Agent+": "+markdown, Agent+": To the aside", Agent+": To all")
	after := read(want...)
	s.equal("the thread of a reply", after[markdown].Thread, first.Thread)
	s.equal("the file of a reply to all", after["To all"].Path, "")

	s.must(s.forge.Reply(s.ctx, s.repo, number, after[markdown], "Again"))
	s.server.EditComment(s.repo, number, before["Aside"], "Aside, edited")
	want[0] = Stranger + ": Aside, edited"
	after = read(append(want, Agent+": Again")...)
	s.equal("the thread of a reply to a reply", after["Again"].Thread, first.Thread)
	s.equal("the id of an edited comment", after["Aside, edited"].ID, before["Aside"].ID)
	s.equal("the id of an answered comment", after["First"].ID, first.ID)
}

func (s *scene) outcomes(repo forge.Repo, commit task.Commit) map[string]forge.Outcome {
	s.Helper()
	outcomes := map[string]forge.Outcome{}
	for _, status := range try(s.forge.Statuses(s.ctx, repo, commit)).in(s) {
		if _, twice := outcomes[status.Name]; twice {
			s.Errorf("%s is listed twice", status.Name)
		}
		outcomes[status.Name] = status.Outcome
	}
	return outcomes
}

func statuses(s *scene) {
	p := s.propose(s.repo, "belay/topic", "Topic")
	s.equal("the statuses of a new commit", s.outcomes(p.CI, p.CICommit), map[string]forge.Outcome{})
	set := func(name string, outcome forge.Outcome, log string) (forge.Status, bool) {
		s.Helper()
		hasLog := s.server.SetStatus(p.CI, p.CICommit, forge.Status{Name: name, Outcome: outcome, Description: "2 of 3", URL: "https://ci.example.com/1"}, log)
		all := try(s.forge.Statuses(s.ctx, p.CI, p.CICommit)).in(s)
		i := slices.IndexFunc(all, func(status forge.Status) bool { return status.Name == name })
		if i < 0 || all[i].Outcome != outcome || all[i].ID == "" {
			s.Fatalf("%s is %s, but the statuses are %+v", name, outcome, all)
		}
		return all[i], hasLog
	}
	set("lint", forge.Pending, "")
	set("lint", forge.Passed, "")
	set("slow", forge.Pending, "")
	plain, _ := set("test", forge.Failed, "")
	s.equal("the description", plain.Description, "2 of 3")
	s.equal("the log of a status that has none", try(s.forge.Log(s.ctx, p.CI, plain)).in(s), "")

	const line = "--- FAIL: TestSum"
	job, hasLog := set("job", forge.Failed, line+"\n")
	if log := try(s.forge.Log(s.ctx, p.CI, job)).in(s); strings.Contains(log, line) != hasLog {
		s.Errorf("the server holds a log: %t, but Log = %q", hasLog, log)
	}
	set("test", forge.Passed, "")
	if rerun, _ := set("test", forge.Failed, ""); rerun.ID == plain.ID {
		s.Errorf("two runs have the id %s", rerun.ID)
	}
	s.equal("the latest statuses", s.outcomes(p.CI, p.CICommit), map[string]forge.Outcome{"lint": forge.Passed, "slow": forge.Pending, "test": forge.Failed, "job": forge.Failed})
	s.equal("the statuses of the base", s.outcomes(s.repo, s.base), map[string]forge.Outcome{})
}

// paging makes each list longer than the longest page of any forge.
func paging(s *scene) {
	p := s.propose(s.repo, "belay/topic", "Topic")
	var numbers []int
	var bodies []string
	var lines []LineComment
	outcomes := map[string]forge.Outcome{}
	for i := range 102 {
		text := fmt.Sprint("item-", i)
		numbers = append(numbers, s.server.NewIssue(s.repo, Writer, text, text))
		s.server.Label(s.repo, numbers[i], Writer, "belay")
		s.server.CommentOnIssue(s.repo, numbers[0], Writer, text)
		s.server.CommentOnPullRequest(s.repo, p.Number, Writer, text)
		s.server.SetStatus(p.CI, p.CICommit, forge.Status{Name: text, Outcome: forge.Passed}, "")
		bodies, lines, outcomes[text] = append(bodies, Writer+": "+text), append(lines, LineComment{"a.txt", 1, text}), forge.Passed
	}
	s.server.Review(s.repo, p.Number, Writer, "", lines...)
	s.server.Label(s.repo, numbers[0], Owner, "late")

	s.equal("the issues", each(try(s.forge.LabelledIssues(s.ctx, s.repo, "belay")).in(s), issueNumber), numbers)
	s.equal("an issue's comments", each(try(s.forge.IssueComments(s.ctx, s.repo, numbers[0])).in(s), said), bodies)
	s.equal("who set a label after them", try(s.forge.Labelling(s.ctx, s.repo, numbers[0], "late")).in(s).By.Login, Owner)
	s.equal("the number of a pull request's comments", len(try(s.forge.Comments(s.ctx, s.repo, p.Number)).in(s)), len(bodies)+len(lines))
	s.equal("the statuses", s.outcomes(p.CI, p.CICommit), outcomes)
}
