package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// How a labelled issue becomes a task.

// take starts the issue's task, unless it has one, may not have one, or must wait for room.
func (in *intake) take(ctx context.Context, number int) (watch.IssueOutcome, error) {
	if outcome, err := in.existing(ctx, number); err != nil || outcome.State != "" {
		return outcome, err
	}
	before, refused, err := in.vet(ctx, number)
	if err != nil || refused.State != "" {
		return refused, err
	}
	req := preflight.IntakeTask(in.req)
	req.Issue = strconv.Itoa(number)
	draft, err := preflight.NewDraft(ctx, req)
	for err == nil { // an issue has only a few ids to choose from
		// The text was read between two looks at one labelling, so it is the one that the writer saw.
		after, refused, errVet := in.vet(ctx, number)
		if errVet != nil || refused.State != "" {
			return refused, errVet
		}
		if !after.At.Equal(before.At) {
			return watch.IssueOutcome{}, errors.New("it was labelled again while it was read")
		}
		outcome, errStart := in.start(ctx, draft)
		if !errors.Is(errStart, preflight.ErrForeignID) {
			return outcome, errStart
		}
		if chosen, errChoice := draft.ChooseAnotherID(ctx); !chosen {
			err = cmp.Or(errChoice, errStart)
		}
	}
	return watch.IssueOutcome{}, err
}

// existing has no State for an issue without a task.
func (in *intake) existing(ctx context.Context, number int) (watch.IssueOutcome, error) {
	specs, err := in.Store.IssueTasks(in.req)
	switch spec, found := specs[number]; {
	case err != nil || !found:
		return watch.IssueOutcome{}, err
	case in.owns(spec):
		return watch.IssueOutcome{State: watch.IssueStarted, Task: spec.ID}, in.Tasks.FinishStart(ctx, spec.ID, in.req.Env)
	case spec.Label != "":
		return watch.IssueOutcome{State: watch.IssueHandled, Task: spec.ID, Why: "the label " + spec.Label + " has started its task"}, nil
	default:
		return watch.IssueOutcome{State: watch.IssueHandled, Task: spec.ID, Why: "a person has started its task"}, nil
	}
}

// vet's outcome has no State for an issue that may start.
func (in *intake) vet(ctx context.Context, number int) (l forge.Labelling, refused watch.IssueOutcome, err error) {
	l, err = in.forge.Labelling(ctx, in.repo, number, in.req.Label)
	if err == nil {
		_, err = in.areWriters(ctx, append([]forge.User{l.By}, l.Editors...)...)
	}
	refusal := watch.VetLabel(l, in.writes)
	if err != nil || refusal == nil {
		return l, refused, err
	}
	if refusal.Comment != "" {
		_, _, err = in.say(ctx, number, fmt.Sprint("edited since ", l.At.Unix()), refusal.Comment)
	}
	return l, watch.IssueOutcome{State: watch.IssueRefused, Why: refusal.Why}, err
}

// reservation is a task's key in the daily ledger.
func reservation(id task.ID) string { return string(id) + "/intake" }

func (in *intake) start(ctx context.Context, d *preflight.Draft) (watch.IssueOutcome, error) {
	unlock, err := in.Store.LockIntakes(ctx)
	if err != nil {
		return watch.IssueOutcome{}, err
	}
	defer unlock()
	// The watcher may have been stopped while the draft was made, or someone may have been quicker.
	if _, err := in.Store.Intake(in.req.Key()).Request(); err != nil {
		return watch.IssueOutcome{}, err
	}
	if outcome, err := in.existing(ctx, d.Spec.Issue); err != nil || outcome.State != "" {
		return outcome, err
	}

	limits := &d.Spec.Limits
	granted, err := in.Store.Reserve(ctx, reservation(d.ID()), limits.BudgetUSD, time.Now(), limits.DailyBudgetUSD)
	if err != nil || granted == 0 {
		return watch.IssueOutcome{State: watch.IssueHeld, Why: watch.WhyOverCap, OverCap: true}, err
	}
	limits.BudgetUSD = min(limits.BudgetUSD, granted)
	err = in.Tasks.StartAsDrafted(ctx, d)
	if origin, _ := in.Store.Task(d.ID()).Origin(); !in.owns(origin.Spec) || origin.Spec.Repo != d.Spec.Repo {
		// Nothing has started, or a person's task has in this very moment.
		return watch.IssueOutcome{}, errors.Join(err, in.Store.Settle(ctx, reservation(d.ID()), 0, time.Now()))
	}
	return watch.IssueOutcome{State: watch.IssueStarted, Task: d.ID()}, err
}
