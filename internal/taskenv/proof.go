package taskenv

import (
	"context"
	"slices"

	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/task"
)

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
	err = e.withChecks(ctx, func(c *Clone, runner check.Runner) (err error) {
		if in.Commit, err = e.withHeld(ctx, c, in.CheckInput); err != nil {
			return err
		}
		job, err := e.job(ctx, in.CheckInput)
		if err == nil {
			report, err = runner.Prove(ctx, job, in.Found, e.Limits)
		}
		return err
	})
	return report, err
}
