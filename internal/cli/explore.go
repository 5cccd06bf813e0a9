package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/tools/demo"
	"github.com/belay/belay/starter"
)

// explorable is what belay demo --explore leaves.
type explorable struct {
	URL  string `json:"url"`
	Home string `json:"home"`
	Dir  string `json:"dir"`
}

// explore fills a scratch home by running the demo's jobs, and leaves it running.
func (a *app) explore(ctx context.Context) error {
	scratch, rounds, err := demo.NewToExplore(ctx, a.env)
	if err != nil {
		return err
	}
	a.progress.Heading("This is a demo: the model is scripted, and its prices are made up.",
		"Temporal, git, the agent's tools and the tests are real.")
	a.env = scratch.Env
	left := explorable{Home: scratch.Home, Dir: scratch.Dir}
	err = a.withClient(func(client *starter.Client) error {
		for _, jobs := range rounds {
			group, ctx := errgroup.WithContext(ctx)
			for _, job := range jobs {
				a.progress.Line("Running " + string(job.ID))
				group.Go(func() error { return about("the demo's task "+string(job.ID), a.runDemoJob(ctx, client, job)) })
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
		// From the scratch repository, so that the page offers none of the user's.
		left.URL, err = a.pageLink(ctx, client, "/", scratch.Repo)
		return err
	})
	if err != nil {
		_, _ = a.stop(context.WithoutCancel(ctx))
		return errors.Join(err, os.RemoveAll(scratch.Dir))
	}
	belay := "BELAY_HOME=" + shell.Word(scratch.Home) + " belay "
	a.progress.Hint("Get the link again", "cd "+shell.Word(scratch.Repo)+" && "+belay+"web")
	a.progress.Hint("Remove it all", belay+"stop && rm -rf "+shell.Word(scratch.Dir))
	return report(a, left, func(left explorable) { a.out.Line(left.URL) })
}

// runDemoJob returns once a job is in the state in which the demo leaves it.
func (a *app) runDemoJob(ctx context.Context, client *starter.Client, job demo.Job) error {
	draft, err := starter.NewDraft(ctx, starter.Request{
		ID: string(job.ID), Text: job.Text, Tasks: job.Tasks, Dir: job.Repo, Env: a.env,
		Pipeline: job.Pipeline, Into: job.Into, Approve: job.Approve,
	})
	if err != nil {
		return err
	}
	if _, err := client.Start(ctx, draft); err != nil || job.Until == task.Running {
		return err
	}
	await := func() error {
		status, err := client.Follow(ctx, job.ID, func(starter.Status) {})
		if err == nil && status.State != job.Until {
			err = fmt.Errorf("it is %s, and should be %s; belay demo shows a task step by step", status.State, job.Until)
		}
		return err
	}
	if err := await(); err != nil || job.Amendment == "" {
		return err
	}
	if _, err := client.Amend(ctx, job.ID, starter.Request{Text: job.Amendment, Dir: job.Repo, Env: a.env}); err != nil {
		return err
	}
	return await()
}
