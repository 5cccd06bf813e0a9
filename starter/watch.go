package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/workflows"
)

// Watch begins to look after the pull request that a task has or will open, with the request's
// Env and BudgetUSD. If that is watched already, the watcher goes on with them.
func (c *Client) Watch(ctx context.Context, id ID, req Request) (task.Watch, error) {
	if err := preflight.CheckCaps(req.BudgetUSD, 0); err != nil {
		return task.Watch{}, unchanged(id, err)
	}
	return c.orderWatch(ctx, id, watch.Order{BudgetUSD: req.BudgetUSD}, req.Env)
}

// orderWatch starts the watcher if need be, and returns once it has taken the order.
func (c *Client) orderWatch(ctx context.Context, id ID, order watch.Order, env []string) (task.Watch, error) {
	state, cfg, err := c.watchable(ctx, id, env)
	if err != nil {
		return task.Watch{}, err
	}
	order.Ref, order.MaxTries, order.DefaultUSD = rand.Text(), cfg.Limits.WatchTries, cfg.Limits.WatchBudgetUSD
	err = c.retry(ctx, func() error {
		return c.withConnection(ctx, func(conn Connection) error {
			if err := c.store.SaveWatchEnv(id, env); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
			defer cancel()
			options := client.StartWorkflowOptions{TaskQueue: conn.Queue, WorkflowTaskTimeout: embeddedWorkflowTaskTimeout}
			_, err := conn.Client.SignalWithStartWorkflow(ctx, id.WatchID(), workflows.WatchSignal, order, options, workflows.WatchType, workflows.WatchInput{State: state})
			return err
		})
	})
	if err != nil {
		if !state.Active() {
			err = errors.Join(err, c.store.ForgetWatchEnv(id))
		}
		return task.Watch{}, fmt.Errorf("start watching %s: %w", id, err)
	}
	now, err := c.awaitOrder(ctx, id, order.Ref)
	if _, missing := c.store.WatchEnv(id); missing != nil && now.Active() { // an earlier watcher ended just then
		err = c.store.SaveWatchEnv(id, env)
	}
	return now, err
}

// watchable returns the state from which a task's watcher goes on, and the settings of env.
func (c *Client) watchable(ctx context.Context, id ID, env []string) (state watch.State, cfg config.Config, err error) {
	status, err := c.Recorded(id)
	origin, errOrigin := c.store.Task(id).Origin()
	if !isRefusal(err) && errors.Is(errOrigin, fs.ErrNotExist) {
		err = unknownTask(id)
	}
	if err := cmp.Or(err, errOrigin); err != nil {
		return state, cfg, err
	}
	url := status.PullRequestURL()
	switch {
	case origin.Spec.PullRequest == nil:
		return state, cfg, unchanged(id, errors.New("it was started without --pr, so it has no pull request to watch"))
	case status.State.Ended() && url == "":
		return state, cfg, unchanged(id, fmt.Errorf("it has ended (%s) without a pull request; see belay status %s", status.State, id))
	}
	cfg, err = config.Load(env, "")
	if origin.Spec.Label != "" { // the checkout has no say in a label's task
		cfg.Limits = origin.Spec.Limits
	} else if err == nil && isDir(origin.RepoPath) {
		cfg, err = config.Load(env, origin.RepoPath)
	}
	if err == nil {
		_, err = forges.Connect(ctx, env, cfg.Forges, origin.Spec.PullRequest.Host)
	}
	if err != nil {
		return state, cfg, unchanged(id, err)
	}
	state, err = c.store.Watch(id)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !state.Active() && url != "" && state.URL != "" && state.URL != url {
		state, err = watch.State{Watch: task.Watch{ID: id}}, nil
	}
	return state, cfg, cmp.Or(err, c.checkHome(ctx, id))
}

func (c *Client) awaitOrder(ctx context.Context, id ID, ref string) (task.Watch, error) {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	for {
		if state, _ := c.store.Watch(id); slices.Contains(state.Orders, ref) {
			return state.Watch, nil
		}
		if !sleep(ctx, 20*time.Millisecond) {
			return task.Watch{}, fmt.Errorf("the watcher of %s has yet to confirm (%w); see belay watch --list", id, ctx.Err())
		}
	}
}

// StopWatch ends a task's watcher. An amendment that is under way goes on.
func (c *Client) StopWatch(ctx context.Context, id ID) (task.Watch, error) {
	if !c.watchOf(id).Active() {
		return task.Watch{}, preflight.Refuse("%s is not being watched; belay watch --list shows what is", task.OneLine(string(id)))
	}
	if err := c.checkHome(ctx, id); err != nil {
		return task.Watch{}, err
	}
	order, gone := watch.Order{Ref: rand.Text(), Stop: true}, false
	err := c.retry(ctx, func() error {
		return c.withConnection(ctx, func(conn Connection) error {
			err := conn.Client.SignalWorkflow(ctx, id.WatchID(), "", workflows.WatchSignal, order)
			if is[*serviceerror.NotFound](err) {
				gone = true
				return c.store.StopWatch(id)
			}
			return err
		})
	})
	if err != nil || gone {
		state, _ := c.store.Watch(id)
		return state.Watch, err
	}
	return c.awaitOrder(ctx, id, order.Ref)
}

// Watches returns the pull requests that are being watched.
func (c *Client) Watches(ctx context.Context) ([]task.Watch, error) {
	watches, err := c.store.ActiveWatches()
	c.resumeWatches(ctx, watches...)
	return watches, err
}

// resumeWatches starts the service for them, as asking about an unfinished task does.
func (c *Client) resumeWatches(ctx context.Context, watches ...task.Watch) {
	if c.opts.Dial != nil && slices.ContainsFunc(watches, func(w task.Watch) bool { return w.Active() && c.checkHome(ctx, w.ID) == nil }) {
		_ = c.withConnection(ctx, func(Connection) error { return nil }) // the records answer without it
	}
}

// watchOf is nil for a task that was never watched.
func (c *Client) watchOf(id ID) *task.Watch {
	if _, err := task.ParseID(string(id)); err != nil {
		return nil
	}
	state, err := c.store.Watch(id)
	if err != nil {
		return nil
	}
	return &state.Watch
}

// watcherAsks is true while a task's watcher has a question, and the task itself has none.
func (c *Client) watcherAsks(id ID) bool {
	w := c.watchOf(id)
	status, _ := c.Recorded(id)
	return w.Active() && w.Question != nil && status.Question == nil
}

// decideWatch answers a watcher's question.
func (c *Client) decideWatch(ctx context.Context, id ID, answer Answer, env []string) (Status, error) {
	w := c.watchOf(id)
	if w == nil || w.Question == nil {
		return Status{}, unchanged(id, errors.New("its watcher no longer asks; belay inbox shows what does"))
	}
	order, err := watch.OrderFor(answer, *w)
	if err := cmp.Or(preflight.CheckCaps(answer.BudgetUSD, 0), err); err != nil {
		return Status{}, unchanged(id, err)
	}
	if order.Stop {
		_, err = c.StopWatch(ctx, id)
	} else {
		_, err = c.orderWatch(ctx, id, order, env)
	}
	if err != nil {
		return Status{}, err
	}
	status, err := c.Status(ctx, id)
	answer.Question = w.Question.Number
	status.Answered = &answer
	return status, err
}

// withWatcherQuestions adds the tasks whose watchers ask to those that ask themselves.
func (c *Client) withWatcherQuestions(ctx context.Context, waiting []Status) ([]Status, error) {
	watches, err := c.Watches(ctx)
	for _, w := range watches {
		if w.Question == nil || slices.ContainsFunc(waiting, func(s Status) bool { return s.ID == w.ID }) {
			continue
		}
		status, _ := c.Recorded(w.ID) // the question can do without it
		status.ID, status.Timeline, status.Tasks, status.Watch, status.Question = w.ID, nil, nil, &w, w.Question
		waiting = append(waiting, status)
	}
	return waiting, err
}

// TryAgain approves a question about a fault, if it is still open. Unlike Decide it takes
// nothing from the checkout, and never answers a watcher's question.
func (c *Client) TryAgain(ctx context.Context, id ID, question int, env []string) error {
	status, err := c.current(ctx, id)
	if err != nil || status.Question == nil || status.Question.Number != question {
		return err
	}
	answer := Answer{Action: task.Approve, Question: question}
	if err := c.updateLaunches(ctx, status, answer, env); err != nil {
		return err
	}
	_, err = c.answer(ctx, status, answer)
	return err
}
