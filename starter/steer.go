package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

const (
	// updateTimeout is how long a worker has to take an Update, before a signal follows it.
	updateTimeout = 5 * time.Second
	// confirmTimeout is how long a task has to show that it took a signal, or has paused.
	confirmTimeout = 2 * time.Minute
)

// Decide answers the question that a task asks now, and returns once the task
// has taken the answer. After a fault the task goes on with env and the current
// configuration, so that a corrected key or agent takes effect. So does a new price, when
// a budget is extended that was spent at an assumed one.
//
// The answer's Base may be any name that the task's repository has for a commit. For a goal,
// its Plan is the text of a task list.
func (c *Client) Decide(ctx context.Context, id ID, answer Answer, env []string) (Status, error) {
	if c.watcherAsks(id) {
		return c.decideWatch(ctx, id, answer, env)
	}
	base, plan := string(answer.Base), answer.Plan
	answer.Base, answer.Plan = "", nil
	if answer.Message != "" {
		answer.Message = preflight.Secrets(ctx, c.store, id, env).MaskMessage(answer.Message)
	}
	if err := preflight.CheckCaps(answer.BudgetUSD, answer.BudgetTokens); err != nil {
		return Status{}, unchanged(id, err)
	}
	// What must be done first depends on the question, so the answer is tied to the one seen here.
	status, err := c.current(ctx, id)
	if recorded, _ := c.Recorded(id); isTransient(err) && recorded.Question != nil {
		status, err = recorded, nil // no worker answers, and the answer can wait for one
	}
	if err := cmp.Or(err, steerable(status, answer.Check)); err != nil {
		return status, err
	}
	if plan != nil {
		answer.Plan = plan
		answer, err = preflight.EditedPlan(ctx, answer, status, c.store, env)
		if err := cmp.Or(err, answer.Check(status)); err != nil {
			return status, unchanged(id, err)
		}
	}
	if base != "" {
		answer.Base, err = c.newBase(ctx, status, base, env)
		if err := cmp.Or(err, answer.Check(status)); err != nil {
			return status, unchanged(id, err)
		}
	}
	if err := c.updateLaunches(ctx, status, answer, env); err != nil {
		return status, err
	}
	if answer.Action != task.Abandon {
		answer.Copy, err = c.copiesAllowed(status, env)
	}
	if answer.Action != task.Abandon && err == nil {
		answer.Stated, err = c.statedSuite(status, env)
	}
	if err != nil {
		return status, &InputError{Err: err}
	}
	return c.answer(ctx, status, answer)
}

// copiesAllowed returns the files that the question asks for, and that copy in belay.yaml now has.
func (c *Client) copiesAllowed(status Status, env []string) ([]string, error) {
	wanted := status.Question.Refusals.Values(task.CopyFile)
	origin, unknown := c.store.Task(status.ID).Origin()
	if len(wanted) == 0 || unknown != nil {
		return nil, nil //nolint:nilerr // another home has its checkout
	}
	cfg, err := config.Load(env, origin.RepoPath)
	return slices.DeleteFunc(wanted, func(file string) bool {
		return !slices.ContainsFunc(cfg.Copy, func(copied string) bool { return strings.HasPrefix(file+"/", path.Clean(copied)+"/") })
	}), err
}

// statedSuite returns what the task's belay.yaml says now, if that can answer its question.
func (c *Client) statedSuite(status Status, env []string) (*task.Suite, error) {
	q := status.Question
	origin, unknown := c.store.Task(status.ID).Origin()
	if unknown != nil || q.Topic != task.TopicStuck && q.Topic != task.TopicFault {
		return nil, nil //nolint:nilerr,nilnil // another home has its checkout
	}
	cfg, err := config.Load(env, origin.RepoPath)
	switch {
	case q.Remedy != nil:
		return new(cfg.Rules().Suite), err
	case err != nil || len(cfg.KnownFailures) == 0:
		return nil, nil //nolint:nilerr,nilnil // the answer does not depend on the file
	default:
		return &task.Suite{KnownFailures: cfg.KnownFailures}, nil
	}
}

func (c *Client) newBase(ctx context.Context, status Status, ref string, env []string) (task.Commit, error) {
	origin, err := c.store.Task(status.ID).Origin()
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("--base names a commit of the task's repository; answer from the home that started it")
	}
	if err := cmp.Or(status.CheckMovable(), err); err != nil {
		return "", err
	}
	d := Draft{Spec: origin.Spec, Remote: git.Remote(origin.Remote)}
	d.Repo, err = git.Open(ctx, origin.RepoPath, env)
	if err != nil {
		return "", err
	}
	return d.NewBase(ctx, ref)
}

func (c *Client) answer(ctx context.Context, asking Status, answer Answer) (Status, error) {
	answer.Question, answer.Ref = asking.Question.Number, rand.Text()
	status, err := c.send(ctx, asking, message{workflows.DecisionUpdate, workflows.DecisionSignal, answer.Ref, answer})
	if err == nil && status.Answered == nil { // the workflow was terminated before it had the signal
		return status, unchanged(asking.ID, answer.Check(status))
	}
	return status, err
}

// Tell gives a task guidance, which every later agent step sees. The text loses the task's
// secrets, and those of env.
func (c *Client) Tell(ctx context.Context, id ID, text string, env ...string) (Status, error) {
	guidance := task.Guidance{Message: preflight.Secrets(ctx, c.store, id, env).MaskMessage(text), Ref: rand.Text()}
	status, err := c.addressee(ctx, id, guidance.Check)
	switch {
	case err != nil:
		return status, err
	case status.State == task.Queued && status.Seq() == 0:
		// No worker has taken it up, and it will find the message first thing.
		return status, c.signal(ctx, id, workflows.GuidanceSignal, guidance)
	default:
		return c.send(ctx, status, message{workflows.GuidanceUpdate, workflows.GuidanceSignal, guidance.Ref, guidance})
	}
}

// Pause returns once the task's agent or check has stopped. A task that waits
// for a person goes on waiting, and pauses when it has its answer.
func (c *Client) Pause(ctx context.Context, id ID) (Status, error) {
	stopped := func(s Status) bool { return s.State == task.Paused || s.State == task.Waiting }
	status, err := c.control(ctx, id, task.Pause)
	if err == nil && !stopped(status) {
		status, err = c.confirm(ctx, id, workflows.ControlSignal, stopped)
	}
	if err == nil && status.State.Ended() {
		return status, unchanged(id, unended(status))
	}
	return status, err
}

// Resume lets a paused task go on. After Open it returns once the task has the person's files.
func (c *Client) Resume(ctx context.Context, id ID) (Status, error) {
	status, err := c.control(ctx, id, task.Resume)
	if err != nil || !status.Open {
		return status, err
	}
	return c.awaitOpen(ctx, status, false)
}

func (c *Client) control(ctx context.Context, id ID, action task.ControlAction) (Status, error) {
	status, err := c.addressee(ctx, id, unended)
	if err != nil {
		return status, err
	}
	control := task.Control{Action: action, Ref: rand.Text()}
	return c.send(ctx, status, message{workflows.ControlUpdate, workflows.ControlSignal, control.Ref, control})
}

// Cancel stops a task and returns once its processes have ended and its work
// is under a ref.
func (c *Client) Cancel(ctx context.Context, id ID) (Status, error) {
	status, err := c.current(ctx, id)
	if err == nil && status.Unstarted && !status.State.Ended() {
		// Its project leaves it out, unless it has started it meanwhile.
		err = c.signal(ctx, status.Project, workflows.ReportSignal, project.Report{Task: id, State: task.Cancelled, Unstarted: true})
		if err == nil {
			status, err = c.until(ctx, id, func(s Status) bool { return !s.Unstarted })
		}
		if status.Unstarted {
			return status, err
		}
	}
	if err == nil && status.State.Ended() && c.watchOf(id).Active() {
		return status, unchanged(id, fmt.Errorf("%w; to stop watching its pull request, use belay watch --stop %s", unended(status), id))
	}
	if err := cmp.Or(err, steerable(status, unended)); err != nil {
		return status, err
	}
	err = c.withConnection(ctx, func(conn Connection) error { return conn.Client.CancelWorkflow(ctx, id.WorkflowID(), "") })
	if err != nil {
		return Status{}, fmt.Errorf("cancel %s: %w", id, err)
	}
	return c.until(ctx, id, func(Status) bool { return false })
}

// addressee returns a status of a task that has a workflow to send to, and that passes check.
// It is the record's where that shows as much, so check must refuse only for what is final.
func (c *Client) addressee(ctx context.Context, id ID, check func(Status) error) (Status, error) {
	status, err := c.Recorded(id)
	if err == nil && status.Seq() > 0 {
		err = c.checkServer(ctx, id)
	} else if asked, errAsk := c.current(ctx, id); err != nil || !isTransient(errAsk) {
		status, err = asked, errAsk
	}
	return status, cmp.Or(err, steerable(status, check))
}

func steerable(status Status, check func(Status) error) error {
	if err := check(status); err != nil {
		return unchanged(status.ID, err)
	}
	if status.Unstarted {
		return unchanged(status.ID, fmt.Errorf("its project has not started it; steer %s instead", status.Project))
	}
	return nil
}

// message can go as an Update or as a signal. Its payload holds the ref too, by which the
// workflow applies it once however often it arrives, even in a later run.
type message struct {
	update, signal, ref string
	payload             any
}

// send has a task apply a message or refuse it, given an earlier status of the task.
//
// Temporal stores an Update only once a worker has accepted it, but a signal at once. So
// if the Update has no clear outcome, the signal follows. That covers a worker that is
// down, busy or older, a lost reply, and a server that has Updates switched off.
func (c *Client) send(ctx context.Context, before Status, m message) (status Status, err error) {
	id := before.ID
	var errUpdate error
	err = c.withConnection(ctx, func(conn Connection) error {
		status, errUpdate = update(ctx, conn, id, m)
		return nil
	})
	refusal, _ := errors.AsType[*temporal.ApplicationError](errUpdate)
	switch {
	case err != nil:
		return before, err
	case errUpdate == nil:
		c.localize(&status, c.store.Task(status.ID))
		c.complete(ctx, &status)
		return status, nil
	case refusal != nil && refusal.Type() == workflows.Refused:
		return before, unchanged(id, errors.New(refusal.Message()))
	}

	errSignal := c.signal(ctx, id, m.signal, m.payload)
	if errSignal != nil && !errors.Is(errSignal, errJustEnded) {
		return before, errSignal
	}
	// A query is answered only after the signals before it have been handled.
	status, err = c.confirm(ctx, id, m.signal, func(s Status) bool { return s.Seq() > 0 })
	switch {
	case err == nil && status.Answered != nil && status.Answered.Ref == m.ref:
		return status, nil
	case errSignal != nil:
		return status, cmp.Or(steerable(status, unended), errSignal)
	}
	for _, e := range status.Timeline {
		if why, ok := strings.CutPrefix(e.Text, "a "+m.signal+" signal: "); ok && e.Kind == task.EventIgnored && e.Seq > before.Seq() {
			return status, unchanged(id, errors.New(why))
		}
	}
	return status, err
}

func update(ctx context.Context, conn Connection, id ID, m message) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	handle, err := conn.Client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID:   id.WorkflowID(),
		UpdateID:     m.ref,
		UpdateName:   m.update,
		Args:         []any{m.payload},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = handle.Get(ctx, &status)
	}
	return status, err
}

var errJustEnded = errors.New("it has just ended")

// signal returns once Temporal has stored the signal, which must be safe to repeat.
func (c *Client) signal(ctx context.Context, id ID, name string, payload any) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	return c.retry(ctx, func() error {
		err := c.withConnection(ctx, func(conn Connection) error {
			return conn.Client.SignalWorkflow(ctx, id.WorkflowID(), "", name, payload)
		})
		switch {
		case is[*serviceerror.NotFound](err):
			return unchanged(id, errJustEnded)
		case err != nil:
			return fmt.Errorf("send the %s to %s: %w", name, id, err)
		}
		return nil
	})
}

// confirm waits until what was sent shows in a task's status, or the task has ended.
func (c *Client) confirm(ctx context.Context, id ID, sent string, shows func(Status) bool) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	status, err := c.until(ctx, id, shows)
	if err != nil {
		return status, fmt.Errorf("the %s was sent, but the task has not confirmed it (%w); see belay status %s", sent, err, id)
	}
	return status, nil
}

func unended(s Status) error {
	if s.State.Ended() {
		return fmt.Errorf("the task has already ended (%s)", s.State)
	}
	return nil
}

func unchanged(id ID, why error) error { return preflight.Refuse("%s is unchanged: %w", id, why) }

// updateLaunches gives a task, or a project and its tasks, what an answer lets them take from
// env and its configuration: after a fault all of it, after a refusal the sandbox's settings,
// and with a larger budget the prices.
func (c *Client) updateLaunches(ctx context.Context, status Status, answer Answer, env []string) error {
	relaunch := status.Question.Topic == task.TopicFault && answer.Action != task.Abandon
	refused := len(status.Question.Refusals) > 0 && answer.Action != task.Abandon
	if !relaunch && !refused && (answer.Action != task.Extend || status.Spent.AssumedFor == "") {
		return nil
	}
	cfg, err := config.Load(env, "") // a repository has no say in agents or notifications
	if err != nil {
		return &InputError{Err: err}
	}
	takers := append([]Status{status}, status.Tasks...)
	if refused && status.Project != "" { // or each of its later tasks would ask again
		takers = append(takers, Status{ID: status.Project})
	}
	for _, s := range takers {
		if s.Unstarted || s.State.Ended() {
			continue
		}
		rec := c.store.Task(s.ID)
		err := rec.UpdateLaunch(ctx, func(origin record.Origin, launch *record.Launch) (err error) {
			switch {
			case relaunch && s.ID != status.Project:
				*launch, err = preflight.NewLaunch(origin.Spec, cfg, env)
			case refused:
				launch.Sandbox, _, err = cfg.Sandbox.Resolve(launch.Env)
			default:
				takePrices(launch.Agents, cfg)
			}
			if err != nil {
				return &InputError{Err: err}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// takePrices changes nothing else of the agents, nor what they have been charged.
func takePrices(agents map[task.AgentName]agent.Definition, cfg config.Config) {
	for name, definition := range agents {
		if now, ok := cfg.Agents[name]; ok && now.Model == definition.Model {
			definition.Price = now.Price
			agents[name] = definition
		}
	}
}
