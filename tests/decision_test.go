package tests

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

func TestADecisionMayBeSlowAndAKillDoesNotWaitForIt(t *testing.T) {
	const id task.ID = "fix"
	u := newUser(t)
	u.shell(scriptedAgent)
	u.shell("belay run Fix --repo repo --id fix --approve plan; test $? = 3")
	c := u.temporal()
	// A decision lasts until its event is in the record, so the record's lock holds it open.
	duringADecision := func(fault func(pid int)) {
		unlock, err := record.Store(filepath.Join(u.dir, "home")).Task(id).Lock(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer unlock()
		err = c.SignalWorkflow(t.Context(), id.WorkflowID(), "", workflows.GuidanceSignal, task.Guidance{Message: "Go on."})
		for range 1000 {
			described, _ := c.DescribeWorkflowExecution(t.Context(), id.WorkflowID(), "")
			if described.GetPendingWorkflowTask().GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_STARTED {
				fault(u.servicePID())
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
		t.Fatalf("no decision began: %v", err)
	}

	duringADecision(func(pid int) {
		u.signalAll(syscall.SIGSTOP, pid)
		time.Sleep(5 * time.Second) // as a long replay takes on a busy machine
		u.signalAll(syscall.SIGCONT, pid)
	})
	u.follower("wait", "fix").endsWith(3, "plan")
	duringADecision(func(pid int) { u.signalAll(syscall.SIGKILL, pid) })
	u.follower("wait", "fix").endsWith(3, "plan")
	u.shell("belay decide fix approve && belay wait fix")

	h, err := runHistory(u.temporal(), id.WorkflowID(), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, event := range h.GetEvents() {
		if event.GetWorkflowTaskTimedOutEventAttributes().GetTimeoutType() == enumspb.TIMEOUT_TYPE_START_TO_CLOSE {
			t.Errorf("a decision timed out at event %d", event.GetEventId())
		}
	}
}
