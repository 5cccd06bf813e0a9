// Package worker runs Belay's workflows and activities on a Temporal client.
package worker

import (
	"context"
	"fmt"
	"sync"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/taskenv"
	"github.com/belay/belay/internal/watch/watcher"
	"github.com/belay/belay/workflows"
)

// Options say which home a worker serves.
type Options struct {
	// StateDir holds the records and worktrees.
	StateDir string
	// Server is the one that the client is connected to.
	Server record.Server
	// Queue is the home's own task queue, on which its tasks' activities run.
	Queue string
	// Identity must be the same after a restart, which is how the service finds
	// the activities that a crash cut off.
	Identity string
	// OutsideServer is set unless the server is the embedded one.
	OutsideServer bool
	// Searchable says that the server knows Belay's search attributes.
	Searchable bool
	// Host, if set, has the worker take over the tasks of its remote.
	Host *taskenv.Host
	// Metrics, if set, is the address at which /metrics and /healthz are served.
	Metrics string
}

// Start begins to poll. Its stop function returns once every process of a
// running activity has ended; those activities go on at the next start.
func Start(c client.Client, opts Options) (stop func(), err error) {
	acts := &activities.Activities{Home: taskenv.NewHome(opts.StateDir, opts.Queue, kinds.New, opts.Host), OutsideServer: opts.OutsideServer}
	acts.Watcher = &watcher.Watcher{Store: record.Store(opts.StateDir), Tasks: newTasks(c, opts)}
	options := worker.Options{
		Identity:                         opts.Identity,
		Interceptors:                     []interceptor.WorkerInterceptor{newJobs(c)},
		MaxHeartbeatThrottleInterval:     activities.HeartbeatInterval,
		DefaultHeartbeatThrottleInterval: activities.HeartbeatInterval,
	}
	stopServing := func() {}
	if opts.Metrics != "" {
		m := newMonitor()
		stopServing, err = m.serve(opts.Metrics, c)
		if err != nil {
			return nil, err
		}
		options.Interceptors = append(options.Interceptors, m)
	}
	own := worker.New(c, opts.Queue, options)
	workflows.Register(own)
	acts.Register(own)
	activityWorkers := []worker.Worker{own}
	if opts.Host != nil {
		// With one poll at a time, the workers take the tasks in turn.
		options.MaxConcurrentActivityTaskPollers, options.DisableWorkflowWorker = 1, true
		shared := worker.New(c, activities.SharedQueue(opts.Host.Remote.ID()), options)
		acts.RegisterShared(shared)
		activityWorkers = append(activityWorkers, shared)
	}
	workflowWorker := worker.New(c, workflows.Queue, worker.Options{Identity: opts.Identity, LocalActivityWorkerOnly: true})
	workflows.Register(workflowWorker)

	for i, w := range append(activityWorkers, workflowWorker) {
		if err := w.Start(); err != nil {
			stopAll(activityWorkers[:i])
			stopServing()
			return nil, fmt.Errorf("start the worker: %w", err)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	go disk.Reserve(ctx, opts.StateDir)
	terminated := &terminations{client: c, store: record.Store(opts.StateDir), server: opts.Server, outside: opts.OutsideServer}
	var watching sync.WaitGroup
	watching.Go(func() { terminated.watch(ctx) })
	return func() {
		stopServing()
		cancel()
		watching.Wait()
		stopAll(activityWorkers)
		acts.Wait()
		workflowWorker.Stop()
	}, nil
}

func stopAll(workers []worker.Worker) {
	for _, w := range workers {
		w.Stop()
	}
}
