package web

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/agenda"
	"github.com/belay/belay/internal/ui/display"
)

// How many rows a group shows on the first page, and a page of the list.
const (
	homeGroupRows = 10
	homePageRows  = 50
)

// homeView is the home page. Its counts and costs are of the tasks that the search and the repository leave.
type homeView struct {
	Filter        homeFilter
	States, Repos []homeOption
	// Empty means that the home has no task at all.
	Empty bool
	// Unchecked counts the tasks that may be ready too, in words.
	Unchecked            string
	CostOfDay, CostOfAll string
	// Groups have rows only on the first page of all states.
	Groups []homeGroup
	List   homeList
}

// homeGroup is the tasks that call for one kind of attention.
type homeGroup struct {
	ID, Title, Link string
	Tone            display.Tone
	Count, More     int
	Rows            []homeRow
}

// homeList is one page of the tasks that the filter leaves.
type homeList struct {
	Title              string
	Rows               []homeRow
	First, Last, Count int
	Previous, Next     string
}

type homeRow struct {
	ID, Project task.ID
	IsProject   bool
	State       task.State
	Tone        display.Tone
	Started     time.Time
	// Note is why the task is on the agenda, or what it does.
	Title, Repo, Note, Cost, Stat, Proof, Flags, Command string
	PullRequest                                          homePullRequest
}

// homePullRequest has a State only if it is or was watched.
type homePullRequest struct {
	URL, State string
	Tone       display.Tone
}

func (s *Server) home(w http.ResponseWriter, r *http.Request) {
	filter, err := parseHomeFilter(r.URL.Query())
	if err != nil {
		s.fail(w, r, err)
		return
	}
	statuses, err := s.Client.Overview(r.Context())
	if err != nil {
		s.fail(w, r, err)
		return
	}
	todo := s.Client.Agenda(r.Context(), statuses, s.reader(), false)
	title := "Home"
	if n := len(todo.NeedsYou); n > 0 {
		title = fmt.Sprintf("(%d) Home", n)
	}
	s.render(w, r, title, "home", newHomeView(s.Client.Store(), statuses, todo, filter, time.Now()))
}

// homeBuilder turns a list and its agenda into rows.
type homeBuilder struct {
	store record.Store
	repos map[task.RepoID]string
	next  map[task.ID]*agenda.Item
}

func newHomeView(store record.Store, statuses []task.Status, todo agenda.Agenda, filter homeFilter, now time.Time) homeView {
	b := homeBuilder{store: store, repos: homeRepoNames(store, statuses), next: map[task.ID]*agenda.Item{}}
	for _, item := range slices.Concat(todo.NeedsYou, todo.Ready) {
		b.next[item.ID] = &item
	}
	view := homeView{Filter: filter, States: homeStates, Empty: len(statuses) == 0}
	if todo.Unchecked > 0 {
		view.Unchecked = task.Count(todo.Unchecked, "task")
	}
	for id, name := range b.repos {
		view.Repos = append(view.Repos, homeOption{string(id), name})
	}
	slices.SortFunc(view.Repos, func(a, b homeOption) int { return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Value, b.Value)) })

	byState := b.byState(statuses, todo, filter.matcher(b.repos))
	view.CostOfDay, view.CostOfAll = homeCosts(byState[""], now)
	for _, group := range []homeGroup{{ID: groupNeedsYou, Tone: display.Warning}, {ID: groupReady, Tone: display.Good}, {ID: groupActive}, {ID: groupWatched}} {
		members := byState[group.ID]
		group.Title, group.Link, group.Count = homeFilter{State: group.ID}.stateLabel(), filter.link(group.ID, 1), len(members)
		if filter.State == "" && filter.Page == 1 {
			group.Rows = b.rows(members[:min(len(members), homeGroupRows)], true)
			group.More = group.Count - len(group.Rows)
		}
		view.Groups = append(view.Groups, group)
	}
	view.List = b.list(byState[filter.State], filter)
	return view
}

// byState files the matching tasks under each value of the state filter that admits them.
// The agenda's groups keep its order.
func (b homeBuilder) byState(statuses []task.Status, todo agenda.Agenda, matches func(*task.Status) bool) map[string][]*task.Status {
	found, onAgenda := map[string][]*task.Status{}, map[task.ID]*task.Status{}
	add := func(state string, s *task.Status) { found[state] = append(found[state], s) }
	for i := range statuses {
		s := &statuses[i]
		if !matches(s) {
			continue
		}
		add("", s)
		if s.State != "" {
			add(string(s.State), s)
		}
		if b.next[s.ID] != nil {
			onAgenda[s.ID] = s
		} else if s.State == task.Running || s.State == task.Queued {
			add(groupActive, s)
		}
		if s.Watch.Active() {
			add(groupWatched, s)
		}
	}
	for group, items := range map[string][]agenda.Item{groupNeedsYou: todo.NeedsYou, groupReady: todo.Ready} {
		for _, item := range items {
			if s := onAgenda[item.ID]; s != nil {
				add(group, s)
			}
		}
	}
	return found
}

// list shows the last page for one that is past the end, as after tasks were collected.
func (b homeBuilder) list(tasks []*task.Status, filter homeFilter) homeList {
	pages := max((len(tasks)+homePageRows-1)/homePageRows, 1)
	page := min(filter.Page, pages)
	from, to := (page-1)*homePageRows, min(page*homePageRows, len(tasks))
	list := homeList{
		Title: cmp.Or(filter.stateLabel(), "All tasks"), Rows: b.rows(tasks[from:to], filter.State != ""),
		First: from + 1, Last: to, Count: len(tasks),
	}
	if page > 1 {
		list.Previous = filter.link(filter.State, page-1)
	}
	if page < pages {
		list.Next = filter.link(filter.State, page+1)
	}
	return list
}

func (b homeBuilder) rows(tasks []*task.Status, withNext bool) []homeRow {
	rows := make([]homeRow, len(tasks))
	for i, s := range tasks {
		row := homeRow{
			ID: s.ID, Project: s.Project, IsProject: s.IsProject, State: s.State, Tone: display.StateTone(s.State), Started: s.Started,
			Title: task.Clip(cmp.Or(s.Title, string(s.ID)), 160), Repo: b.repos[s.Repo], Cost: display.Cost(s.Spent),
			PullRequest: b.pullRequest(s),
		}
		if item := b.next[s.ID]; item != nil && withNext {
			row.addNext(item)
		} else if s.OtherServer != "" {
			row.Note = "as last recorded; it is on " + s.OtherServer
		} else if s.State == task.Running {
			row.Note = cmp.Or(s.Doing, s.Stage.Label())
		}
		rows[i] = row
	}
	return rows
}

func (row *homeRow) addNext(item *agenda.Item) {
	row.Note, row.Proof = task.Clip(item.Why, 300), item.Proof
	if item.Stat.Files > 0 {
		row.Stat = item.Stat.String()
	}
	if n := len(item.Flags); n > 0 {
		row.Flags = task.Count(n, "flag") + ": " + item.Flags[0].Line()
	}
	if item.Action == agenda.Merge || item.Action == agenda.Apply { // the task's page has a form for the others
		row.Command = item.Command
	}
}

func (b homeBuilder) pullRequest(s *task.Status) (pr homePullRequest) {
	if item := b.next[s.ID]; item != nil {
		pr.URL = item.URL
	}
	watch, err := b.store.Watch(s.ID) // a list has only the watchers that have not ended
	if err != nil || watch.URL == "" {
		return pr
	}
	pr = homePullRequest{URL: watch.URL, State: watch.Line(), Tone: display.Faint}
	switch active := watch.Active(); {
	case active && (watch.CI == "failed" || watch.Conflicts):
		pr.Tone = display.Bad
	case active && watch.CI == "passed", watch.State == task.WatchMerged:
		pr.Tone = display.Good
	}
	return pr
}

// homeCosts adds up the tasks that ran in the last 24 hours, and all. A project's spend has its tasks' in it.
func homeCosts(tasks []*task.Status, now time.Time) (ofDay, ofAll string) {
	projects := map[task.ID]bool{}
	for _, s := range tasks {
		if s.IsProject {
			projects[s.ID] = true
		}
	}
	var day, all task.Spend
	for _, s := range tasks {
		if projects[s.Project] {
			continue
		}
		all = all.Plus(s.Spent)
		if !s.State.Ended() || now.Sub(s.Ended) < 24*time.Hour {
			day = day.Plus(s.Spent)
		}
	}
	return display.Cost(day), display.Cost(all)
}

// homeRepoNames calls each repository after the folder of its newest task, with the whole
// path where two have one name.
func homeRepoNames(store record.Store, statuses []task.Status) map[task.RepoID]string {
	names, uses := map[task.RepoID]string{}, map[string]int{}
	for i := range statuses {
		if s := &statuses[i]; s.Repo != "" && names[s.Repo] == "" {
			origin, _ := store.Task(s.ID).Origin() // another home's task has none
			names[s.Repo] = cmp.Or(origin.RepoPath, task.Clip(string(s.Repo), 12))
			uses[filepath.Base(names[s.Repo])]++
		}
	}
	for id, path := range names {
		if uses[filepath.Base(path)] == 1 {
			names[id] = filepath.Base(path)
		}
	}
	return names
}
