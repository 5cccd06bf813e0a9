package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/workflows"
)

// LabelWatch is a label that is being watched, as --json prints it.
type LabelWatch struct {
	Label string `json:"label"`
	Host  string `json:"host"`
	Repo  string `json:"repo"`
	// Dir is the clone that gets the tasks' branches.
	Dir string `json:"dir"`
	watch.IntakeStanding
}

func (c *Client) labelWatch(req record.IntakeRequest) LabelWatch {
	return LabelWatch{Label: req.Label, Host: req.Host, Repo: req.Repo, Dir: req.RepoPath, IntakeStanding: c.store.Intake(req.Key()).Standing()}
}

func intakeWorkflowID(key string) string { return "belay/intake/" + key }

// WatchLabel has a task started for each issue that a writer gives the request's Label. If that
// label is being watched, the request takes the place of the earlier one.
func (c *Client) WatchLabel(ctx context.Context, req Request) (watched LabelWatch, notices []string, err error) {
	in, d, err := preflight.NewIntake(ctx, req)
	if err != nil {
		return watched, nil, err
	}
	err = c.withConnection(ctx, func(conn Connection) error {
		unlock, err := c.store.LockIntakes(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if err := c.store.Intake(in.Key()).SaveRequest(in); err != nil {
			return err
		}
		// Ctrl-C must not leave a request that nothing serves.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
		defer cancel()
		id := intakeWorkflowID(in.Key())
		_, err = conn.Client.SignalWithStartWorkflow(ctx, id, workflows.RenewSignal, nil, client.StartWorkflowOptions{
			TaskQueue: conn.Queue, WorkflowTaskTimeout: embeddedWorkflowTaskTimeout, StaticSummary: task.EscapeMarkdown(in.Repo + ": " + in.Label),
		}, workflows.IntakeType, workflows.IntakeInput{Key: in.Key(), Queue: conn.Queue})
		if err != nil {
			return fmt.Errorf("start the watcher: %w; run the command again", err)
		}
		return nil
	})
	limits := d.Spec.Limits
	d.Notice("Each task starts from %s as the forge has it then, and may spend $%.2f. All that watchers start may spend $%.2f in any 24 hours.",
		d.Spec.From, min(limits.BudgetUSD, limits.DailyBudgetUSD), limits.DailyBudgetUSD)
	return c.labelWatch(in), d.Notices, err
}

// LabelWatches lists the labels that are being watched. It starts the service for them, if that is down.
func (c *Client) LabelWatches(ctx context.Context) ([]LabelWatch, error) {
	requests, err := c.intakeRequests()
	if requests != nil && c.opts.Dial != nil {
		_ = c.withConnection(ctx, func(Connection) error { return nil }) // the records answer without it
	}
	var watches []LabelWatch
	for _, req := range requests {
		watches = append(watches, c.labelWatch(req))
	}
	return watches, err
}

func (c *Client) intakeRequests() (requests []record.IntakeRequest, err error) {
	intakes, err := c.store.Intakes()
	for _, in := range intakes {
		req, errRequest := in.Request()
		if err = errors.Join(err, errRequest); errRequest == nil {
			requests = append(requests, req)
		}
	}
	slices.SortFunc(requests, func(a, b record.IntakeRequest) int { return strings.Compare(a.Repo+" "+a.Label, b.Repo+" "+b.Label) })
	return requests, err
}

// StopLabel stops watching a label: in the caller's repository if it is watched there, and else
// wherever it is. Its tasks go on. It returns none if no label has that name.
func (c *Client) StopLabel(ctx context.Context, label string, caller Caller) (stopped []LabelWatch, err error) {
	requests, err := c.intakeRequests()
	requests = slices.DeleteFunc(requests, func(req record.IntakeRequest) bool { return !strings.EqualFold(req.Label, label) })
	if len(requests) == 0 {
		return nil, err
	}
	if repo, err := git.Open(ctx, caller.Dir, caller.Env); err == nil {
		if i := slices.IndexFunc(requests, func(req record.IntakeRequest) bool { return req.RepoPath == repo.Root() || req.RepoID == repo.ID() }); i >= 0 {
			requests = requests[i : i+1]
		}
	}
	unlock, err := c.store.LockIntakes(ctx)
	if err != nil {
		return nil, err
	}
	for _, req := range requests {
		stopped = append(stopped, c.labelWatch(req))
		err = errors.Join(err, c.store.Intake(req.Key()).Remove())
	}
	unlock()
	for _, req := range requests {
		// A watcher that misses this ends at its next poll, and starts nothing before.
		_ = c.withConnection(ctx, func(conn Connection) error {
			return conn.Client.SignalWorkflow(ctx, intakeWorkflowID(req.Key()), "", workflows.RenewSignal, nil)
		})
	}
	return stopped, err
}

// StartAsDrafted is Start for a caller that has checked the draft's text, which another id would have read again.
func (c *Client) StartAsDrafted(ctx context.Context, d *Draft) error {
	var started StartResult
	err := c.withConnection(ctx, func(conn Connection) (err error) {
		started, err = c.start(ctx, conn, d)
		return err
	})
	if err != nil || started.Attached {
		return err
	}
	return c.ensureWatch(ctx, d.ID(), d.Request.Env)
}

// FinishStart does what a crash may have left undone, once a task has its record.
func (c *Client) FinishStart(ctx context.Context, id ID, env []string) error {
	origin, errOrigin := c.store.Task(id).Origin()
	status, errStatus := c.Recorded(id)
	err := errors.Join(errOrigin, errStatus)
	if err == nil && status.Seq() == 0 && !status.State.Ended() {
		err = c.withConnection(ctx, func(conn Connection) error { return execute(ctx, conn, origin.Spec) })
	}
	if err != nil && !is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return err
	}
	return c.ensureWatch(ctx, id, env)
}

// ensureWatch leaves alone a watcher that has ended, or that a person has stopped.
func (c *Client) ensureWatch(ctx context.Context, id ID, env []string) error {
	status, err := c.Recorded(id)
	if err != nil || c.watchOf(id) != nil || status.IsCollected() || status.State.Ended() && status.PullRequestURL() == "" {
		return err
	}
	_, err = c.Watch(ctx, id, Request{Env: env})
	return err
}

// Instruct answers a question with instructions, if it is still open. Unlike Decide it takes
// nothing from the checkout or the settings, so it can allow nothing.
func (c *Client) Instruct(ctx context.Context, id ID, question int, message string, env []string) error {
	status, err := c.current(ctx, id)
	if err != nil || status.Question == nil || status.Question.Number != question {
		return err
	}
	_, err = c.answer(ctx, status, Answer{Action: task.Instruct, Message: preflight.Secrets(ctx, c.store, id, env).MaskMessage(message)})
	return err
}
