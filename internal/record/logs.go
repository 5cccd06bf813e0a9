package record

import (
	"os"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

const (
	stepsFile   = "steps.jsonl"
	spendFile   = "spend.jsonl"
	lessonsFile = "lessons.jsonl"
)

// Step is an agent's step, with when and in which run it happened.
type Step struct {
	At    time.Time `json:"at"`
	Run   RunName   `json:"run"`
	Role  task.Role `json:"role"`
	Round int       `json:"round,omitempty"`
	agent.Step
}

// AddStep logs a step, with its texts cut to a readable size. The run's own
// folder has them whole.
func (r Record) AddStep(step Step) error {
	step.Input = task.ClipMiddle(step.Input, task.MaxEvidence)
	step.Output = task.ClipMiddle(step.Output, task.MaxEvidence)
	return appendLine(r.path(stepsFile), step)
}

// Steps returns the steps from offset on, and the offset to continue from.
func (r Record) Steps(offset int64) ([]Step, int64, error) {
	return readLines[Step](r.path(stepsFile), offset)
}

// LatestSteps returns at most n, from the end of the log alone, and whether there are earlier ones.
func (r Record) LatestSteps(n int) (steps []Step, earlier bool, err error) {
	const tail = 512 << 10
	var offset int64
	if info, err := os.Stat(r.path(stepsFile)); err == nil {
		offset = max(info.Size()-tail, 0) // the line that this cuts is skipped as a torn one is
	}
	steps, _, err = r.Steps(offset)
	return task.Last(steps, n), offset > 0 || len(steps) > n, err
}

// Charge is one entry of a task's ledger.
type Charge struct {
	Run        RunName   `json:"run"`
	Role       task.Role `json:"role"`
	Generation int       `json:"generation,omitempty"`
	Round      int       `json:"round,omitempty"`
	task.Spend
}

// AddCharge enters spending in the ledger as it happens, so that a run that
// crashes or is cancelled still counts.
func (r Record) AddCharge(charge Charge) error { return appendLine(r.path(spendFile), charge) }

// Charges returns the ledger.
func (r Record) Charges() ([]Charge, error) { return readLog[Charge](r.path(spendFile)) }

// Spent sums the ledger.
func (r Record) Spent() (task.Spend, error) {
	charges, err := r.Charges()
	var total task.Spend
	for _, charge := range charges {
		total = total.Plus(charge.Spend)
	}
	return total, err
}

// ShownLesson is a lesson that one of the task's agents was shown.
type ShownLesson struct {
	At         time.Time        `json:"at"`
	Run        RunName          `json:"run"`
	Lesson     task.LessonID    `json:"lesson"`
	Signatures []task.Signature `json:"signatures,omitempty"`
}

// AddShownLesson notes that a lesson was shown.
func (r Record) AddShownLesson(s ShownLesson) error { return appendLine(r.path(lessonsFile), s) }

// ShownLessons returns them all, oldest first.
func (r Record) ShownLessons() ([]ShownLesson, error) {
	return readLog[ShownLesson](r.path(lessonsFile))
}
