package agenttest

import (
	"slices"
	"sync"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

// Monitor is an agent.Monitor that remembers what it is told.
type Monitor struct {
	// Budget is set before the run.
	Budget task.Budget

	mu       sync.Mutex
	steps    []agent.Step
	spent    task.Spend
	guidance []string
}

// NewMonitor returns a Monitor with an ample budget.
func NewMonitor() *Monitor { return &Monitor{Budget: task.Budget{USD: 10, Tokens: 5_000_000}} }

// Step implements agent.Monitor.
func (m *Monitor) Step(step agent.Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps = append(m.steps, step)
}

// Charge implements agent.Monitor.
func (m *Monitor) Charge(spend task.Spend) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent = m.spent.Plus(spend)
}

// Left implements agent.Monitor.
func (m *Monitor) Left() task.Budget { return m.Budget.Less(m.Spent()) }

// Guidance implements agent.Monitor.
func (m *Monitor) Guidance() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	said := m.guidance
	m.guidance = nil
	return said
}

// Tell gives the agent guidance.
func (m *Monitor) Tell(message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.guidance = append(m.guidance, message)
}

// Spent is the sum of the charges so far.
func (m *Monitor) Spent() task.Spend {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent
}

// Steps returns the steps of one kind, oldest first.
func (m *Monitor) Steps(kind agent.StepKind) []agent.Step {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.steps), func(s agent.Step) bool { return s.Kind != kind })
}
