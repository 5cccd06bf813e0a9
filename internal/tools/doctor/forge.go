package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/git"
)

const forgeTime = 15 * time.Second

// forge never finds a repository Broken, since a task needs no forge.
func (r *Report) forge(ctx context.Context, repo *git.Repo, cfg config.Config, env []string) {
	ctx, cancel := context.WithTimeout(ctx, forgeTime)
	defer cancel()
	switch home, err := forges.Find(ctx, env, cfg.Forges, repo); {
	case errors.Is(err, forges.ErrNoRemote):
		r.grade("forge", Healthy, "none; for --issue and --pr, origin must be on github.com, gitlab.com or one of the forges in config.yaml")
	case err != nil:
		r.grade("forge", Degraded, "--issue and --pr will not work: "+err.Error())
	case home.Archived:
		r.grade("forge", Degraded, fmt.Sprintf("%s on %s is archived, so leave out --pr", home.Name, home.Client.Host))
	default:
		r.grade("forge", Healthy, fmt.Sprintf("%s on %s (%s), which the token may read", home.Name, home.Client.Host, home.Client.Name))
	}
}
