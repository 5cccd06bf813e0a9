package taskenv

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/task"
)

const (
	// proofTurn is how long mutants may keep another task's checks waiting.
	proofTurn = 30 * time.Second
	// proofGrace is how long a proof may overrun its limit before it is stopped from outside.
	proofGrace = time.Minute
)

var errGaveWay = errors.New("other checks wait")

// ProveInput asks for the mutants and the coverage of a checkpoint whose checks are green.
type ProveInput struct {
	CheckInput
	// Found is what those checks reported.
	Found task.ProofReport `json:"found,omitzero"`
}

// Prove completes a proof. It fails only if it is cancelled: any other error is in the report,
// since another try could take as long again.
func (e *Env) Prove(ctx context.Context, in ProveInput) (task.ProofReport, error) {
	report, err := e.prove(ctx, in)
	if err != nil {
		report = in.Found
		report.Proof.Incomplete = task.OneLine(e.secrets.Redact(err.Error()))
	}
	return report, ctx.Err()
}

func (e *Env) prove(ctx context.Context, in ProveInput) (report task.ProofReport, err error) {
	changed, err := e.repo.Changed(ctx, e.Base, in.Commit)
	if err != nil || !slices.ContainsFunc(append(changed, in.Held...), lang.IsCode) {
		return in.Found, err
	}
	// Proofs queue among themselves first, so that no check waits behind a row of them.
	release, err := e.takeSlot(ctx, "proofs/"+string(e.Repo), e.Limits.ParallelChecks)
	if err != nil {
		return report, err
	}
	defer release()
	// The limit counts only the time in which the proof has its turn.
	for limits := e.Limits; limits.ProofTimeout > 0; {
		var stopped error
		err = e.withChecks(ctx, func(c *Clone, runner check.Runner) (err error) {
			start := time.Now()
			turn, end := e.takeTurn(ctx, time.Duration(limits.ProofTimeout)+proofGrace)
			defer end()
			report, err = e.proveIn(turn, c, runner, in, limits)
			stopped = context.Cause(turn)
			limits.ProofTimeout -= task.Duration(time.Since(start))
			return err
		})
		if stopped == nil || ctx.Err() != nil {
			return report, err
		}
	}
	in.Found.Proof.CutShort = true
	return in.Found, nil
}

func (e *Env) proveIn(ctx context.Context, c *Clone, runner check.Runner, in ProveInput, limits task.Limits) (_ task.ProofReport, err error) {
	if in.Commit, err = e.withHeld(ctx, c, in.CheckInput); err != nil {
		return in.Found, err
	}
	job, err := e.job(ctx, in.CheckInput)
	if err != nil {
		return in.Found, err
	}
	return runner.Prove(ctx, job, in.Found, limits)
}

// takeTurn returns a context that ends at the limit, or after a turn if checks wait for the slot.
func (e *Env) takeTurn(ctx context.Context, limit time.Duration) (_ context.Context, end func()) {
	ctx, giveWay := context.WithCancelCause(ctx)
	ctx, cancel := context.WithTimeout(ctx, limit)
	go func() {
		if e.home.slots.awaitRival(ctx, e.checksPool(), time.Tick(proofTurn)) {
			giveWay(errGaveWay)
		}
	}()
	return ctx, func() { cancel(); giveWay(nil) }
}
