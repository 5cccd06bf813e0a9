package workflows_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

// world is all that a task meets: its agents, its checks and its user. They do
// as the script says, and where it says nothing, they succeed.
type world struct {
	interceptor.WorkerInterceptorBase
	t    tester
	env  *testsuite.TestWorkflowEnvironment
	spec task.Spec

	script map[actor][]move
	// defaultMove makes the moves that the script does not have.
	defaultMove func(*call) move
	// turns are what the user does, one each time that the task comes to rest.
	turns []func()

	// rewrite edits the input with which the task continues as new.
	rewrite func(string) string

	calls    []*call
	results  map[runName]outcome
	ledger   task.Spend
	entries  []task.Entry
	notified []task.Status
	// rests holds the status before each turn.
	rests []task.Status
	// continued counts the continue-as-news.
	continued int
	// status and err are how the task ended, or where the user left it.
	status task.Status
	err    error
	left   bool
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// call is one execution of an activity.
type call struct {
	activity string
	actor    actor
	input    json.RawMessage
	// RunInput holds as much of the input as fits it.
	activities.RunInput
	// replayed marks an agent run that had finished before.
	replayed bool
	// passed marks green checks and approvals.
	passed, charged, cancelled bool
}

const (
	base task.Commit = "base"
	// maxCalls stops a task that would never come to rest.
	maxCalls = 5000
	// tick is the world's unit of time. While a child workflow starts, the
	// environment's clock keeps real time, so a short one could pass unasked.
	tick = time.Minute
	// idleTime is longer than any task works.
	idleTime = 40 * maxCalls * tick
)

func newWorld(t tester) *world {
	cast := task.RoleAgents{}
	for _, role := range task.Roles() {
		cast[role] = task.DefaultAgent
	}
	spec := task.Spec{
		ID: "fix", Repo: "shop", Text: "Fix the total.", Base: base, Agents: cast, Queue: "here", Limits: task.DefaultLimits(),
		Suite: task.Suite{Checks: []task.Check{{Name: "test", Run: "make test"}}}, Pipeline: task.NewPipeline(task.PipelineFull, nil),
	}
	spec.Limits.MaxRounds, spec.Limits.Mutants = 2, 0
	return &world{
		t: t, spec: spec, script: map[actor][]move{}, results: map[runName]outcome{}, defaultMove: func(*call) move { return move{} },
		rewrite: func(input string) string { return input },
	}
}

// on adds to an actor's script.
func (w *world) on(a actor, moves ...move) { w.script[a] = append(w.script[a], moves...) }

// then adds to the user's turns.
func (w *world) then(turns ...func()) { w.turns = append(w.turns, turns...) }

// run drives the task, through every continue-as-new, until it ends or rests
// with no turn left.
func (w *world) run() {
	workflowType := workflows.TaskType
	if w.spec.ProjectSpec != nil {
		workflowType = workflows.ProjectType
	}
	var in any = workflows.TaskInput{Spec: w.spec, Searchable: true}
	for ; ; w.continued++ {
		w.newEnvironment()
		w.env.RegisterDelayedCallback(w.takeTurn, idleTime)
		w.env.ExecuteWorkflow(workflowType, in)
		err := w.env.GetWorkflowError()
		if crash, ok := errors.AsType[*temporal.PanicError](err); ok {
			w.t.Fatalf("%v\n%s", crash, crash.StackTrace())
		}
		next, continues := errors.AsType[*workflow.ContinueAsNewError](err)
		if !continues {
			if !w.left {
				w.status, w.err = w.query(), err
			}
			return
		}
		in = json.RawMessage(w.rewrite(string(next.Input.GetPayloads()[0].GetData())))
	}
}

func (w *world) newEnvironment() {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	w.env = suite.NewTestWorkflowEnvironment().
		SetTestTimeout(time.Minute).
		SetStartWorkflowOptions(client.StartWorkflowOptions{ID: w.spec.ID.WorkflowID()}).
		SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{w}, DeadlockDetectionTimeout: time.Minute})
	workflows.Register(w.env)
}

func (w *world) takeTurn() {
	status := w.query()
	if len(w.turns) == 0 {
		w.status, w.left = status, true
		w.cancel()
		return
	}
	turn := w.turns[0]
	w.turns, w.rests = w.turns[1:], append(w.rests, status)
	turn()
	w.wake()
	w.env.RegisterDelayedCallback(w.takeTurn, idleTime)
}

func (w *world) query() (status task.Status) {
	value, err := w.env.QueryWorkflow(workflows.StatusQuery)
	w.must(err)
	w.must(value.Get(&status))
	return status
}

// signal reaches the task with its next workflow task, as it does on a server.
func (w *world) signal(name string, payload any) {
	w.env.SignalWorkflowSkippingWorkflowTask(name, payload)
}

// wake starts a workflow task.
func (w *world) wake() { w.env.RegisterDelayedCallback(func() {}, tick) }

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// The world takes activities from an interceptor, and plays them on the
// environment's clock. The environment's own would race one another on
// goroutines, and it ignores WaitForCancellation.
type (
	inbound struct {
		interceptor.WorkflowInboundInterceptorBase
		world *world
	}
	outbound struct {
		interceptor.WorkflowOutboundInterceptorBase
		world *world
	}
)

func (w *world) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, w}
}

func (i *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&outbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i.world})
}

// ExecuteActivity stands in for the server, so it is not held to a workflow's rules.
//
//workflowcheck:ignore
func (o *outbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	future, settable := workflow.NewFuture(ctx)
	if ctx.Err() != nil {
		settable.SetError(ctx.Err())
		return future
	}
	w := o.world
	c, m := w.begin(name, args[0])
	if m.meanwhile != nil {
		w.env.RegisterDelayedCallback(func() {
			m.meanwhile()
			if !m.withResult {
				w.wake()
			}
		}, 10*tick)
	}
	takes := 20*tick + m.delay
	w.env.RegisterDelayedCallback(func() {
		c.cancelled = ctx.Err() != nil
		settable.Set(w.end(c, m))
	}, takes)
	// A callback wakes only the task; a child workflow needs a timer of its own.
	if workflow.GetInfo(ctx).ParentWorkflowExecution != nil {
		detached, _ := workflow.NewDisconnectedContext(ctx)
		workflow.NewTimer(detached, takes+tick)
	}
	return future
}

// begin enters a call, and picks the move that answers it.
func (w *world) begin(activity string, input any) (*call, move) {
	data, _ := json.Marshal(input) // end reports an input that did not encode
	c := &call{activity: activity, actor: actor(activity), input: data}
	_ = json.Unmarshal(data, &c.RunInput)
	if c.Brief.Role != "" {
		c.actor = c.Brief.Role
		_, c.replayed = w.results[c.name()]
	}
	if w.left {
		return c, move{}
	}
	w.calls = append(w.calls, c)
	moves := w.script[c.actor]
	if len(moves) == 0 || c.replayed || w.overBudget(c) {
		return c, w.defaultMove(c)
	}
	w.script[c.actor] = moves[1:]
	return c, moves[0]
}

func (w *world) end(c *call, m move) (any, error) {
	fake, known := fakes[c.activity]
	switch {
	case !known || c.input == nil:
		w.t.Fatalf("the activity %s has no fake, or an input that is not JSON", c.activity)
	case len(w.calls) > maxCalls:
		w.t.Fatalf("the task does not come to rest")
	case c.cancelled || w.left:
		return nil, temporal.NewCanceledError()
	case m.failure != "" && c.Number == 0:
		return nil, failure(m.failure, task.Spend{}, activities.FailureDetails{Refusals: m.refusals})
	}
	result, err := fake(w, c, m)
	if err != nil {
		return nil, err
	}
	return converter.GetDefaultDataConverter().ToPayloads(result)
}
