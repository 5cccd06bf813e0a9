package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/record/format"
	"github.com/belay/belay/internal/service"
	"github.com/belay/belay/starter"
	"github.com/belay/belay/worker"
)

func newServe(a *app) *cobra.Command {
	var opts service.ServeOptions
	var work worker.Options
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run the local service in the foreground",
		Long:    "Runs Temporal, its Web UI, the worker and Belay's page until interrupted. Other\ncommands start the service in the background by themselves, so this is optional.",
		Example: "  belay serve",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), opts, work) },
	}
	cmd.Flags().BoolVar(&opts.Background, "background", false, "run as the process that other commands start")
	cmd.Flags().BoolVar(&opts.AtLogin, "at-login", false, "run as the process that belay autostart has the system start")
	_, _ = cmd.Flags().MarkHidden("background"), cmd.Flags().MarkHidden("at-login")
	metricsFlag(cmd, &work)
	return cmd
}

func newWorker(a *app) *cobra.Command {
	var repo string
	var work worker.Options
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Run a worker alone, for an outside Temporal",
		Long:    "Runs this home's tasks. With a remote in config.yaml it also takes over those of\nother machines, with its own environment and agents.",
		Example: "  TEMPORAL_ADDRESS=temporal.example.com:7233 belay worker",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			work.Host, err = starter.FindHost(cmd.Context(), a.caller(), repo)
			if err != nil {
				return err
			}
			return a.serve(cmd.Context(), service.ServeOptions{WorkerOnly: true}, work)
		},
	}
	cmd.Flags().StringVar(&repo, "repo", "", "use the remote's checkout at `DIR` instead of a mirror")
	metricsFlag(cmd, &work)
	return cmd
}

func metricsFlag(cmd *cobra.Command, work *worker.Options) {
	cmd.Flags().StringVar(&work.Metrics, "metrics", "", "serve /metrics and /healthz, without a password, at `ADDRESS`")
}

func (a *app) serve(ctx context.Context, serve service.ServeOptions, work worker.Options) error {
	cfg, err := a.settings()
	if err != nil {
		return err
	}
	opts := a.serviceOf(cfg)
	serve.Page = a.pageOf(cfg)
	serve.Temporal, serve.Stderr = a.temporal, a.Err
	serve.Ready = func(info service.Info) {
		details := []string{"Temporal: " + info.Address + ", namespace " + info.Namespace, "Log: " + info.Log}
		if work.Host != nil {
			details = append(details, "Worker "+work.Queue+" takes over the tasks of repository "+string(work.Host.Remote.ID()))
		}
		a.progress.Heading("Ready for tasks. Ctrl-C stops.", details...)
	}
	serve.Start = func(conn *service.Conn) (func(), error) {
		if err := format.Current.Upgrade(ctx, opts.State); err != nil {
			return nil, err
		}
		work.StateDir, work.Server, work.Queue, work.Identity = opts.State, conn.Server, conn.Queue, conn.Identity
		work.OutsideServer, work.Searchable = !conn.Embedded, conn.SearchAttributes
		return worker.Start(conn.Client, work)
	}
	return service.Serve(ctx, opts, serve)
}
