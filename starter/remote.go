package starter

import (
	"context"

	"github.com/belay/belay/config"
)

// share settles whether the task travels through a git remote.
func (d *Draft) share(_ context.Context, _ config.Config) error { return nil }
