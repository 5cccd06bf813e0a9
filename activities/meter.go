package activities

import (
	"sync"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// meter is the agent.Monitor of a run: it logs the steps and holds the run to
// the task's budget.
type meter struct {
	record record.Record
	in     RunInput

	mu    sync.Mutex
	spent task.Spend
}

// newMeter starts from the ledger, which also knows what attempts that never
// reported back have spent.
func newMeter(rec record.Record, in RunInput) (*meter, error) {
	ledger, err := rec.Spent()
	return &meter{record: rec, in: in, spent: ledger.Max(in.Spent)}, err
}

func (m *meter) Step(step agent.Step) {
	// A step that cannot be logged is no reason to throw the run away.
	_ = m.record.AddStep(record.Step{
		At: time.Now(), Run: m.in.name(), Role: m.in.Brief.Role, Round: m.in.Brief.Round, Step: step,
	})
}

func (m *meter) Charge(spend task.Spend) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent = m.spent.Plus(spend)
	// Should the ledger fail, the total still reaches the workflow with the result.
	_ = m.record.AddCharge(record.Charge{Run: m.in.name(), Role: m.in.Brief.Role, Spend: spend})
}

func (m *meter) Left() task.Budget { return m.in.Budget.Less(m.total()) }

func (m *meter) Guidance() []string { return nil }

func (m *meter) total() task.Spend {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent
}
