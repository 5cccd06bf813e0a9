package taskenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/hold"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/sys/textfile"
	"github.com/belay/belay/internal/task"
)

// RunInput asks for one run of an agent.
type RunInput struct {
	Scope `json:"scope"`
	// Number counts the task's runs. Asking again with the same number
	// continues that run.
	Number int            `json:"number"`
	Agent  task.AgentName `json:"agent"`
	// Fallback marks an agent that takes over from another. It has a conversation of its
	// own, on the same files.
	Fallback bool `json:"stand_in,omitempty"`
	// Commit is what the agent finds in the worktree.
	Commit task.Commit `json:"commit"`
	// Spent is the task's total before this run, and Budget its cap.
	Spent  task.Spend  `json:"spent"`
	Budget task.Budget `json:"budget"`
	Brief  task.Brief  `json:"brief"`
}

func (in RunInput) name() record.RunName { return runName(in.Number, in.Brief.Role) }

func runName(number int, role task.Role) record.RunName {
	return record.RunName(fmt.Sprintf("%03d-%s", number, role))
}

// RunReport is part of the result of every operation that runs an agent.
type RunReport struct {
	// Spent is the task's total so far.
	Spent task.Spend `json:"spent"`
	// Events are what happened during the run that the timeline should show.
	Events []task.Event `json:"events,omitempty"`
}

// Report returns r, for a caller that takes any such result.
func (r RunReport) Report() RunReport { return r }

// RunError is the error of a run that had begun, and so may have spent money.
type RunError struct {
	Err error
	RunReport
}

func (e *RunError) Error() string { return e.Err.Error() }
func (e *RunError) Unwrap() error { return e.Err }

// OutageError means that an agent's provider cannot serve it for now.
type OutageError struct{ task.Outage }

func (e OutageError) Error() string { return e.Line() }

// ProduceResult is one round of a researcher, planner or worker.
type ProduceResult struct {
	Submission task.Submission `json:"submission"`
	// Snapshot is the worker's checkpoint.
	Snapshot task.Snapshot `json:"snapshot,omitzero"`
	RunReport
}

// Produce runs a researcher, planner or worker. Whatever the worker says of
// its round, the round ends in a checkpoint.
func (e *Env) Produce(ctx context.Context, in RunInput) (result ProduceResult, err error) {
	result.RunReport, err = e.withRun(ctx, in, func(r *run) (err error) {
		result.Submission, err = ask(ctx, r, func(raw []byte) (task.Submission, error) {
			return task.ParseSubmission(in.Brief.Role, raw)
		})
		if agent.Exhausted(err) {
			result.Submission, err = task.UnfinishedSubmission(in.Brief.Round, err.Error()), nil
		}
		if err != nil || !in.Brief.Role.Writes() {
			return err
		}
		result.Snapshot, err = r.commitRound(ctx, result.Submission)
		result.Submission = result.Submission.Given(result.Snapshot)
		return err
	})
	return result, err
}

// JudgeResult is one verdict.
type JudgeResult struct {
	Verdict task.Verdict `json:"verdict"`
	RunReport
}

// Judge runs a validator or a reviewer. A judge that fails has neither
// approved nor rejected.
func (e *Env) Judge(ctx context.Context, in RunInput) (result JudgeResult, err error) {
	result.RunReport, err = e.withRun(ctx, in, func(r *run) (err error) {
		result.Verdict, err = ask(ctx, r, task.ParseVerdict)
		return err
	})
	return result, err
}

// ManageResult is one level's decision.
type ManageResult struct {
	Decision task.Decision `json:"decision"`
	RunReport
}

// Manage runs a coordinator, project manager or overseer.
func (e *Env) Manage(ctx context.Context, in RunInput) (result ManageResult, err error) {
	result.RunReport, err = e.withRun(ctx, in, func(r *run) (err error) {
		result.Decision, err = ask(ctx, r, func(raw []byte) (task.Decision, error) {
			decision, err := task.ParseDecision(in.Brief.Offer, raw)
			if err != nil {
				return decision, err
			}
			return decision, e.checkNewTasks(ctx, in.Brief, decision)
		})
		return err
	})
	return result, err
}

// run is an agent's run that holds the worktree.
type run struct {
	RunInput
	env    *Env
	tree   worktree
	folder record.Run
	meter  *meter
}

// withRun readies the worktree for an agent, and reports on the run that use makes.
// An error of use comes back as a *RunError.
func (e *Env) withRun(ctx context.Context, in RunInput, use func(*run) error) (report RunReport, err error) {
	release, err := e.takeSlot(ctx, "agents", e.Limits.Parallel)
	if err != nil {
		return report, err
	}
	defer release()
	err = e.withWorktree(ctx, func(tree worktree) (err error) {
		r := &run{RunInput: in, env: e, tree: tree, folder: e.record.Run(in.name())}
		if err := r.checkOut(ctx); err != nil {
			return err
		}
		r.meter, err = newMeter(e.record, in, e.secrets)
		if err != nil {
			return err
		}
		if e.remote != nil {
			e.progress.meter.Store(r.meter)
		}
		err = use(r)
		report = r.report()
		if err != nil {
			return &RunError{Err: err, RunReport: report}
		}
		return nil
	})
	return report, err
}

// checkOut puts the worktree at the run's commit, which undoes whatever a
// read-only role left there. A worker that was cut off keeps its edits.
func (r *run) checkOut(ctx context.Context) error {
	if err := r.tree.ensureSetUp(ctx); err != nil {
		return err
	}
	if _, finished := r.folder.Snapshot(); finished || r.tree.note(editorNote) == string(r.name()) {
		return nil
	}
	if err := r.tree.resetFor(ctx, r.Brief.Role, r.Commit); err != nil || !r.Brief.Role.Writes() {
		return err
	}
	// A conversation about edits that are gone would only mislead the worker.
	if err := r.folder.Clear(); err != nil {
		return err
	}
	return r.tree.setNote(editorNote, string(r.name()))
}

// ask runs the agent until parse accepts its result. A run that has one is not paid for again.
func ask[T any](ctx context.Context, r *run, parse func([]byte) (T, error)) (none T, err error) {
	if raw, ok := r.folder.Result(); ok {
		return parse(raw)
	}
	raw, err := r.supervise(ctx, func(raw json.RawMessage) error {
		_, err := parse(raw)
		return err
	})
	if err != nil {
		return none, err
	}
	raw = r.env.secrets.MaskJSON(raw)
	// The conversation is over, so its transcript may change. Close tries again.
	_ = r.env.scrub(r.folder.Dir, time.Time{})
	if err := r.folder.SaveResult(raw); err != nil {
		return none, err
	}
	return parse(raw)
}

// supervise runs the agent, unless its provider is known to be out.
func (r *run) supervise(ctx context.Context, accept func(json.RawMessage) error) (json.RawMessage, error) {
	launch, breaker := r.env.launch, &r.env.home.breaker
	definition := launch.Agents[r.Agent]
	account := hold.Account(kinds.Account(definition, launch.Env))
	probe, outage := breaker.Admit(account, time.Now())
	if outage != nil {
		outage.Agent = r.Agent
		return nil, OutageError{*outage}
	}
	runner, err := r.env.home.newAgent(definition, launch.Env)
	if err != nil {
		return nil, &agent.Fault{Kind: agent.Refused, Detail: err.Error()}
	}
	request, err := r.request(ctx, r.window(ctx, runner))
	if err != nil {
		return nil, err
	}
	done, err := r.markOpen(request.Files)
	if err != nil {
		return nil, err
	}
	defer done()
	r.tree.makeSpare(ctx)
	if probe {
		r.meter.onToolCall = func() { breaker.Reset(account) } // the provider is back, so the other tasks need not wait
	}
	ctx, stop := disk.Watch(ctx, r.env.disks()...)
	defer stop()
	raw, err := agent.Supervise(ctx, runner, request, agent.Options{
		Timeout: time.Duration(definition.Timeout), Accept: accept, Probe: probe, Reached: breaker.Reached(account),
	})
	if fault, ok := errors.AsType[*agent.Fault](err); ok && (fault.Kind == agent.Unavailable || fault.Kind == agent.Limited) {
		outage := breaker.Fail(account, *fault, time.Now())
		outage.Agent = r.Agent
		return nil, OutageError{*outage}
	}
	if err == nil {
		breaker.Served(account)
	}
	if probe && err == nil {
		breaker.Reset(account)
	}
	return raw, err
}

func (r *run) request(ctx context.Context, window int) (agent.Request, error) {
	attached, err := r.attachments()
	if err != nil {
		return agent.Request{}, err
	}
	text, err := r.prompt(ctx, attached, window)
	if err != nil {
		return agent.Request{}, err
	}
	files := r.folder.Dir
	if r.Fallback {
		files = filepath.Join(files, "fallback-"+task.Digest(string(r.Agent)))
	}
	request, err := r.tree.Request(ctx, r.RunInput, text, files, r.withReminders(ctx, r.meter))
	request.Workspace = r
	r.attach(&request, attached)
	return request, err
}

// Checkpoint implements agent.Workspace.
func (r *run) Checkpoint(ctx context.Context) error {
	if !r.Brief.Role.Writes() {
		return nil
	}
	_, err := r.tree.commitUnfinished(ctx, r.name())
	return err
}

// commitRound makes the checkpoint of a worker's round, once.
func (r *run) commitRound(ctx context.Context, submission task.Submission) (task.Snapshot, error) {
	if snapshot, ok := r.folder.Snapshot(); ok {
		return snapshot, nil
	}
	if err := r.tree.RestoreForm(ctx, r.Commit, r.formToKeep(submission)); err != nil {
		return task.Snapshot{}, err
	}
	if r.Brief.Feedback() != nil {
		submission = submission.Inert()
	}
	name := fmt.Sprintf("r%d", r.Brief.Round)
	snapshot, err := r.tree.commit(ctx, name, task.CommitMessage(r.Task, r.Brief.Task, submission))
	if err != nil {
		return snapshot, err
	}
	return snapshot, r.folder.SaveSnapshot(snapshot)
}

// formToKeep believes the worker too, whose change of line endings a check may have demanded.
// One that loses them by accident does not say so.
func (r *run) formToKeep(submission task.Submission) textfile.Form {
	texts := append([]string{r.Brief.Task, submission.Summary, submission.Approach}, r.Brief.Guidance...)
	for _, direction := range r.Brief.Directions {
		texts = append(texts, direction.Instructions)
	}
	return textfile.FormToKeep(texts...)
}

func (r *run) report() RunReport {
	const maxEvents = 40
	events, _ := r.folder.Events()
	return RunReport{Spent: r.meter.total(), Events: append(task.Last(events, maxEvents), keptEvents(r.env.record)...)}
}
