package activities

import "context"

// Prepare pins the base commit and sets up a clean worktree, so that a broken
// set-up is found before any money is spent.
func (a *Activities) Prepare(ctx context.Context, scope Scope) error {
	return a.act(ctx, scope, func(s *site) error {
		release, err := a.queueUp(ctx, "set-up", s.Limits.Parallel)
		if err != nil {
			return err
		}
		defer release()
		s.exchangeLessons(ctx) // Close reports a failure that lasts
		w, err := s.enterWorktree(ctx)
		if err != nil {
			return err
		}
		defer w.leave()
		if err := s.repo.Pin(ctx, s.Task, s.Base); err != nil {
			return err
		}
		return w.ready(ctx)
	})
}
