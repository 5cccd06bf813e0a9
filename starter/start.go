package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

// Start starts the drafted task. When a task with the same id, repository and
// text exists, it attaches to that one instead and reports so; its next stages
// then run with the draft's environment and agent definitions.
func (c *Client) Start(ctx context.Context, d *Draft) (attached bool, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return false, err
	}
	rec := c.store.Task(d.ID())
	unlock, err := rec.Lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()

	origin, err := rec.Origin()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = d.begin(ctx, conn, rec)
		if _, refused := errors.AsType[*InputError](err); refused {
			_ = rec.Remove() // it holds nothing that has run
		}
		return false, err
	case err != nil:
		return false, err
	case origin.Spec.Repo != d.spec.Repo:
		return false, refuse("the id %s is taken by a task in %s; choose another with --id", d.ID(), origin.RepoPath)
	case origin.Spec.Text != d.spec.Text:
		return false, refuse("the id %s is taken by a task with another text; choose another with --id, or follow that task with: belay wait %[1]s", d.ID())
	default:
		return true, d.attach(ctx, conn, rec, origin)
	}
}

func (d *Draft) begin(ctx context.Context, conn Connection, rec record.Record) error {
	_, taken, err := d.repo.Branch(ctx, d.ID().Branch())
	if err != nil {
		return err
	}
	if taken {
		return refuse("the id %s is taken: the branch %s exists; choose another with --id", d.ID(), d.ID().Branch())
	}
	d.spec.Queue = conn.Queue
	if err := errors.Join(rec.SaveLaunch(d.launch), rec.SaveOrigin(record.Origin{Spec: d.spec, RepoPath: d.repo.Root()})); err != nil {
		return fmt.Errorf("write the task's record: %w", err)
	}
	err = launch(ctx, conn, d.spec)
	if _, taken := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); taken {
		return refuse("the id %s is taken on this Temporal server; choose another with --id", d.ID())
	}
	return err
}

func (d *Draft) attach(ctx context.Context, conn Connection, rec record.Record, origin record.Origin) error {
	status, err := rec.Status()
	if status.State.Ended() {
		return nil
	}
	if err := d.refresh(rec); err != nil {
		return err
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Nothing has been recorded, so the first start may have been cut off.
	err = launch(ctx, conn, origin.Spec)
	if _, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); running {
		return nil
	}
	return err
}

// refresh keeps the agents that the task was cast with but the draft lacks.
func (d *Draft) refresh(rec record.Record) error {
	old, _ := rec.Launch() // without one there is nothing to keep
	for name, definition := range old.Agents {
		if _, ok := d.launch.Agents[name]; !ok {
			d.launch.Agents[name] = definition
		}
	}
	return rec.SaveLaunch(d.launch)
}

func launch(ctx context.Context, conn Connection, spec task.Spec) error {
	const maxSummary = 200
	// Ctrl-C must not leave it open whether the task has started.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_, err := conn.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                                       spec.ID.WorkflowID(),
		TaskQueue:                                workflows.Queue,
		WorkflowTaskTimeout:                      5 * time.Second,
		WorkflowIDReusePolicy:                    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		StaticSummary:                            task.Clip(task.Literal(task.FirstLine(spec.Text)), maxSummary),
		StaticDetails:                            task.Clip(task.Literal(spec.Text), task.MaxEvidence),
	}, workflows.Task, workflows.TaskInput{Spec: spec, Searchable: conn.Searchable})
	if err != nil {
		return fmt.Errorf("start the task: %w", err)
	}
	return nil
}
