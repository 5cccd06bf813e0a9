package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

// StartResult says how Start came by its task.
type StartResult struct {
	// Attached means that the task was there already.
	Attached bool
	// Notices say what Belay chose, and what the user may not expect.
	Notices []string
}

// NewDraft fills in all that a request leaves open, and checks all that can be checked
// for free. It moves no ref and needs no service, and its errors are InputErrors.
func NewDraft(ctx context.Context, req Request) (*Draft, error) { return preflight.NewDraft(ctx, req) }

// Start starts the drafted task. When a task with the same id, repository and
// text exists, it attaches to that one instead; its next stages then run with
// the draft's environment and agent definitions, unless the request is delegated.
func (c *Client) Start(ctx context.Context, d *Draft) (result StartResult, err error) {
	if err := c.checkServer(ctx, d.ID()); err != nil {
		return StartResult{}, err
	}
	err = c.withConnection(ctx, func(conn Connection) (err error) {
		result, err = c.start(ctx, conn, d)
		return err
	})
	if err == nil && d.Request.Watch {
		if status, _ := c.Recorded(d.ID()); !status.State.Ended() || status.PullRequestURL() != "" {
			_, err = c.Watch(ctx, d.ID(), Request{Env: d.Request.Env})
		}
	}
	if !errors.Is(err, preflight.ErrForeignID) {
		return result, err
	}
	// An issue has only a few ids to choose from.
	if chosen, errChoice := d.ChooseAnotherID(ctx); !chosen {
		return result, cmp.Or(errChoice, err)
	}
	return c.Start(ctx, d)
}

func (c *Client) start(ctx context.Context, conn Connection, d *Draft) (StartResult, error) {
	rec := c.store.Task(d.ID())
	unlock, err := rec.Lock(ctx)
	if err != nil {
		return StartResult{}, err
	}
	defer unlock()

	switch origin, err := rec.Origin(); {
	case errors.Is(err, fs.ErrNotExist):
		err = c.create(ctx, conn, d)
		if isRefusal(err) {
			_ = rec.Remove() // it holds nothing that has run
		}
		return StartResult{Notices: d.Notices}, err
	case err != nil:
		return StartResult{}, err
	default:
		notices, err := c.attach(ctx, conn, d, origin)
		return StartResult{Attached: true, Notices: notices}, err
	}
}

func (c *Client) create(ctx context.Context, conn Connection, d *Draft) error {
	if err := d.Reserve(ctx, c.store); err != nil {
		return err
	}
	if err := d.SaveAttachments(c.store.Task(d.ID())); err != nil {
		return err
	}
	d.Spec.Queue = conn.Queue
	origin := record.Origin{Spec: d.Spec, RepoPath: d.Repo.Root(), Remote: string(d.Remote), Server: conn.Server}
	if err := c.store.Task(d.ID()).Create(origin, d.Launch, task.NewStatus(d.Spec, time.Now())); err != nil {
		return fmt.Errorf("write the task's record: %w", err)
	}
	err := execute(ctx, conn, d.Spec, d.Request.Tasks...)
	if is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return preflight.Refuse("the id %s is taken on this Temporal server; %w", d.ID(), preflight.ErrForeignID)
	}
	return err
}

// attach joins the task that was started as origin, and says which of the draft's flags it ignores.
func (c *Client) attach(ctx context.Context, conn Connection, d *Draft, origin record.Origin) (notices []string, err error) {
	rec := c.store.Task(d.ID())
	status, err := rec.Status()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	notices, err = d.Match(rec, origin, status)
	if err != nil || status.State.Ended() {
		return notices, err
	}
	if !d.Request.Delegated {
		err = renewLaunch(rec, d.Launch)
	}
	if err != nil || status.Seq() > 0 {
		return notices, err
	}
	// Nothing has happened yet, so the first start may have been cut off.
	err = execute(ctx, conn, origin.Spec, d.Request.Tasks...)
	if is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return notices, nil
	}
	return notices, err
}

// renewLaunch keeps the agents that the new launch does not define.
func renewLaunch(rec record.Record, launch record.Launch) error {
	old, _ := rec.Launch() // without one there are no agents to keep
	for name, definition := range old.Agents {
		if _, ok := launch.Agents[name]; !ok {
			launch.Agents[name] = definition
		}
	}
	return rec.SaveLaunch(launch)
}

// A workflow task must have time to replay a full history on a busy machine. A service
// that restarts hands back its own at once, but on an outside server the worker that
// has one may never return.
const (
	embeddedWorkflowTaskTimeout = 30 * time.Second
	outsideWorkflowTaskTimeout  = 15 * time.Second
)

// startTimeout bounds one try at starting a workflow. A frozen service needs several.
const startTimeout = 30 * time.Second

func execute(ctx context.Context, conn Connection, spec task.Spec, items ...Item) error {
	in := workflows.TaskInput{Spec: spec, Searchable: conn.Searchable}
	input := any(in)
	if spec.ProjectSpec != nil {
		input = projectInput(in, items)
	}
	for try := 1; ; try++ {
		err := startWorkflow(ctx, conn, spec, input, enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
		if err == nil || try > 1 && is[*serviceerror.WorkflowExecutionAlreadyStarted](err) { // by the try that got no answer
			return nil
		}
		if !isTimeout(err) || ctx.Err() != nil || try == int(maxSilence/startTimeout) {
			return fmt.Errorf("start the task: %w", err)
		}
	}
}

// startWorkflow is one try at starting a run of a task's or a project's workflow.
func startWorkflow(ctx context.Context, conn Connection, spec task.Spec, input any, reuse enumspb.WorkflowIdReusePolicy) error {
	const maxSummary = 200
	workflow := workflows.TaskType
	if spec.ProjectSpec != nil {
		workflow = workflows.ProjectType
	}
	queue, taskTimeout := workflows.Queue, outsideWorkflowTaskTimeout
	if conn.Embedded {
		queue = conn.Queue // which hands each activity straight to the worker that asked for it
		taskTimeout = embeddedWorkflowTaskTimeout
	}
	// Ctrl-C must not leave it open whether the task has started.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	_, err := conn.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                                       spec.ID.WorkflowID(),
		TaskQueue:                                queue,
		WorkflowTaskTimeout:                      taskTimeout,
		WorkflowIDReusePolicy:                    reuse,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		StaticSummary:                            task.Clip(task.EscapeMarkdown(task.FirstLine(spec.Text)), maxSummary),
		StaticDetails:                            details(spec.Text),
	}, workflow, input)
	return err
}

// details is Markdown that shows a task's text as it was written.
func details(text string) string {
	text = task.Clip(text, task.MaxEvidence)
	if !strings.Contains(text, "\n") {
		return task.EscapeMarkdown(text)
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + text + "\n" + fence
}

// projectInput leaves the texts out, which are in the repository.
func projectInput(in workflows.TaskInput, items []Item) workflows.ProjectInput {
	project := workflows.ProjectInput{Spec: in.Spec, Searchable: in.Searchable}
	project.Scheduler.Add(items)
	for _, m := range project.Scheduler.Members {
		m.Item.Task = ""
	}
	return project
}

// RunUnattended runs a task with nobody to answer it. One that asks is cancelled, and the
// status is the one in which it asked. A fault is an error, and leaves the task for
// the next call to try again.
func (c *Client) RunUnattended(ctx context.Context, d *Draft) (Status, error) {
	started, err := c.Start(ctx, d)
	if err == nil && started.Attached {
		err = c.retryStopped(ctx, d.ID())
	}
	if err != nil {
		return Status{}, err
	}
	status, err := c.until(ctx, d.ID(), func(s Status) bool {
		return s.State == task.Paused || s.State == task.Waiting && !s.Settling
	})
	switch {
	case err != nil, status.State.Ended():
		return status, err
	case status.State == task.Paused:
		return status, fmt.Errorf("the task paused: %s", status.Doing)
	case status.Question.Topic == task.TopicFault:
		return status, fmt.Errorf("%s: %s", status.Question.Why, status.Question.Evidence)
	}
	_, err = c.Cancel(ctx, d.ID())
	return status, err
}

// retryStopped lets a task go on that a fault or a full disk has stopped. Decide would
// replace its launch, and with that what the sandbox hides.
func (c *Client) retryStopped(ctx context.Context, id ID) error {
	status, err := c.current(ctx, id)
	switch q := status.Question; {
	case err != nil:
	case status.State == task.Paused:
		_, err = c.Resume(ctx, id)
	case q != nil && q.Topic == task.TopicFault:
		_, err = c.answer(ctx, status, Answer{Action: task.Approve})
	}
	return err
}
