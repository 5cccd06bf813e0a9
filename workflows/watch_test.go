package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/github/githubmock"
	records "github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/internal/watch/watcher"
	"github.com/belay/belay/workflows"
)

// pollCost is what one poll asks of GitHub. Spent leaves out the answers that were free.
type pollCost struct{ requests, spent int }

type doneTask struct {
	watcher.Tasks
	url string
}

func (d doneTask) Status(context.Context, task.ID) (task.Status, error) {
	return task.Status{State: task.Done, Result: &task.Result{PullRequest: d.url}}, nil
}

// measurePolls counts the real requests of a poll to which all is new, and of one to which nothing is.
func measurePolls(t *testing.T) (news, idle pollCost) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	hub, clone, home := githubmock.New(t), forgetest.NewClone(t), t.TempDir()
	repo, token := hub.NewRepo("shop"), hub.Token(forgetest.Agent)
	clone.Commit("a.txt", "a\n")
	clone.Push(hub.Remote(repo, forgetest.Agent), "main")
	head := clone.Commit("a.txt", "b\n")
	clone.Push(hub.Remote(repo, forgetest.Agent), "belay/fix")
	pr, err := forgetest.Connect(t, hub, token).Open(t.Context(), repo, forge.NewPullRequest{Head: repo, Branch: "belay/fix", Base: "main", Title: "Fix"})
	must(err)
	hub.SetStatus(repo, head, forge.Status{Name: "test", Outcome: forge.Passed}, "ok")
	hub.Review(repo, pr.Number, forgetest.Writer, "LGTM", forgetest.LineComment{Path: "a.txt", Line: 1, Body: "Nice"})

	w := &watcher.Watcher{Store: records.Store(home), Tasks: doneTask{url: pr.URL}}
	settings := fmt.Sprintf("forges: [{url: %q, kind: github, token_env: FORGE_TOKEN}]", hub.URL())
	must(errors.Join(
		os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600),
		w.Store.Task("fix").SaveOrigin(records.Origin{Spec: task.Spec{PullRequest: &task.PullRequest{Host: "127.0.0.1", Repo: string(repo), Base: "main"}}}),
		w.Store.SaveWatchEnv("fix", []string{"HOME=" + home, "BELAY_HOME=" + home, "FORGE_TOKEN=" + token}),
		w.Store.SaveWatch(watch.State{Watch: task.Watch{ID: "fix", State: task.Watching}}),
	))
	usage := func() pollCost {
		rest, graph := hub.Usage(forgetest.Agent, githubmock.REST), hub.Usage(forgetest.Agent, githubmock.GraphQL)
		return pollCost{rest.Requests + graph.Requests, rest.Spent + graph.Spent}
	}
	var sight watch.Sight
	poll := func() pollCost {
		before := usage()
		sight, err = w.Poll(t.Context(), watcher.PollInput{Task: "fix", Digest: sight.Digest})
		if err != nil || sight.Problem != nil {
			t.Fatal(err, sight.Problem)
		}
		return pollCost{usage().requests - before.requests, usage().spent - before.spent}
	}
	news, idle = poll(), poll()
	if result, _ := json.Marshal(sight); string(result) != `{"same":true}` {
		t.Errorf("an idle poll returns %s", result)
	}
	return news, idle
}

// The pull requests share nothing but the quota, and are hardest on that in lockstep. So one
// workflow, with news each day, stands for all.
func TestAHundredPullRequestsAreWatchedForThirtyDays(t *testing.T) {
	const (
		pullRequests, days = 100, 30
		perMinute          = 900
		// Temporal warns at these, and ends a workflow at five times as much.
		maxEvents, maxBytes = 10240, 10 << 20
		// An activity and a timer, each with the workflow task that follows, and generously for an event's own fields.
		activityEvents, timerEvents, eventBytes = 6, 5, 500
	)
	news, idle := measurePolls(t)
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now, in := start, workflows.WatchInput{State: watch.State{Watch: task.Watch{ID: "fix", State: task.Watching}}}
	spent, requests := map[time.Time]int{}, map[time.Time]int{}
	var saved watch.State
	var polls, mostEvents, mostBytes int
	for ended := false; !ended; {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
		env := suite.NewTestWorkflowEnvironment()
		env.SetStartTime(now)
		workflows.Register(env)
		var events, payloads int
		count := func(values ...any) {
			data, _ := json.Marshal(values)
			events, payloads = events+activityEvents, payloads+len(data)
		}
		env.SetOnTimerScheduledListener(func(string, time.Duration) { events += timerEvents })
		env.RegisterActivityWithOptions(func(state watch.State) (activities.None, error) {
			saved = state
			count(state)
			return activities.None{}, nil
		}, activity.RegisterOptions{Name: string(activities.SaveWatch)})
		env.RegisterActivityWithOptions(func(in activities.PollInput) (watch.Sight, error) {
			day := int(env.Now().Sub(start).Hours()) / 24
			sight, cost := watch.Sight{Same: true}, idle
			if digest := fmt.Sprint(day); digest != in.Digest {
				sight, cost = watch.Sight{Digest: digest, Activity: digest, URL: "u", State: forge.Open, Remarks: []string{digest}}, news
			}
			if day >= days {
				sight.State = forge.Merged
			}
			polls++
			spent[env.Now().Truncate(time.Hour)] += pullRequests * cost.spent
			if sight.Same {
				requests[env.Now().Truncate(time.Minute)] += pullRequests * cost.requests
			}
			count(in, sight)
			return sight, nil
		}, activity.RegisterOptions{Name: string(activities.PollPullRequest)})

		env.ExecuteWorkflow(workflows.WatchType, in)

		now, mostEvents, mostBytes = env.Now(), max(mostEvents, events), max(mostBytes, payloads+events*eventBytes)
		next, continued := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
		err := env.GetWorkflowError()
		if continued {
			err = converter.GetDefaultDataConverter().FromPayloads(next.Input, &in)
		}
		if err != nil {
			t.Fatal(err)
		}
		ended = !continued
	}
	peakHour, peakMinute := slices.Max(slices.Collect(maps.Values(spent))), slices.Max(slices.Collect(maps.Values(requests)))
	t.Logf("news %+v, idle %+v; %d polls each; at most %d spent in an hour, %d idle requests in a minute, %d events and %d bytes in a run",
		news, idle, polls, peakHour, peakMinute, mostEvents, mostBytes)
	if saved.State != task.WatchMerged || len(saved.Handled) != days {
		t.Errorf("it ended as %+v", saved)
	}
	if idle.spent > 0 || peakHour > githubmock.HourlyQuota || peakMinute > perMinute || mostEvents > maxEvents || mostBytes > maxBytes {
		t.Error("that is over a limit")
	}
}
