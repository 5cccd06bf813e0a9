package task

import "fmt"

// WatchState is where the watching of a pull request stands.
type WatchState string

// The states.
const (
	Watching     WatchState = "watching"
	WatchMerged  WatchState = "merged"
	WatchClosed  WatchState = "closed"
	WatchStopped WatchState = "stopped"
	// WatchUnopened means that the task ended without a pull request.
	WatchUnopened WatchState = "unopened"
)

// Watch is a task's pull request, as its watcher last saw it.
type Watch struct {
	ID    ID         `json:"id"`
	State WatchState `json:"state"`
	// URL is empty until the pull request is open.
	URL  string `json:"url,omitempty"`
	Head Commit `json:"head,omitempty"`
	// CI is "pending", "passed" or "failed", or empty while the head has no result.
	CI        string `json:"ci,omitempty"`
	Conflicts bool   `json:"conflicts,omitempty"`
	// Doing is what is under way, or what the watcher waits for.
	Doing string `json:"doing,omitempty"`
	// Amendments counts those that the watcher has started, and SpentUSD what the ended ones cost.
	Amendments int       `json:"amendments"`
	SpentUSD   float64   `json:"spent_usd"`
	BudgetUSD  float64   `json:"budget_usd"`
	Question   *Question `json:"question,omitempty"`
}

// Active reports whether there is a watcher, and it has not ended.
func (w *Watch) Active() bool { return w != nil && w.State == Watching }

// Line says where the pull request stands.
func (w *Watch) Line() string {
	if w.State == WatchUnopened {
		return "the task ended without a pull request"
	}
	line := string(w.State)
	if w.Active() && w.CI != "" {
		line += " · CI " + w.CI
	}
	if w.Active() && w.Conflicts {
		line += " · conflicts"
	}
	if w.Question != nil {
		line += " · waits for you"
	}
	if w.Doing != "" {
		line += " · " + w.Doing
	}
	return fmt.Sprintf("%s · %s, $%.2f of $%.2f", line, Count(w.Amendments, "amendment"), w.SpentUSD, w.BudgetUSD)
}

// WatchID is the name in Temporal of the watcher of the task's pull request.
func (id ID) WatchID() string { return "belay/watch/" + string(id) }
