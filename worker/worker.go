// Package worker runs Belay's workflows and activities on a Temporal client.
package worker

import (
	"fmt"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/workflows"
)

// Options say which home a worker serves.
type Options struct {
	// StateDir holds the records and worktrees.
	StateDir string
	// Queue is the home's own task queue, on which its tasks' activities run.
	Queue string
	// Identity must be the same after a restart, which is how the service finds
	// the activities that a crash cut off.
	Identity string
}

// Start begins to poll. Its stop function returns once every process of a
// running activity has ended; those activities go on at the next start.
func Start(c client.Client, opts Options) (stop func(), err error) {
	decider := worker.New(c, workflows.Queue, worker.Options{Identity: opts.Identity, LocalActivityWorkerOnly: true})
	workflows.Register(decider)

	acts, wait := activities.New(opts.StateDir, kinds.New)
	actor := worker.New(c, opts.Queue, worker.Options{
		Identity:                         opts.Identity,
		DisableWorkflowWorker:            true,
		MaxHeartbeatThrottleInterval:     activities.HeartbeatInterval,
		DefaultHeartbeatThrottleInterval: activities.HeartbeatInterval,
	})
	actor.RegisterActivity(acts)

	if err := actor.Start(); err != nil {
		return nil, fmt.Errorf("start the activity worker: %w", err)
	}
	if err := decider.Start(); err != nil {
		actor.Stop()
		return nil, fmt.Errorf("start the workflow worker: %w", err)
	}
	return func() {
		actor.Stop()
		wait()
		decider.Stop()
	}, nil
}
