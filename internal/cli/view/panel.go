package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/question"
)

// panel is where a task or a project stands at one moment.
type panel struct {
	*Printer
	status task.Status
	steps  Steps
	now    time.Time
}

// rows fit the window, and leave a third of it to the events above.
func (p panel) rows() []string {
	if p.status.State.Ended() {
		return nil
	}
	_, height := p.window.size()
	room := max(height*2/3-1, 0)
	var rows []string
	if len(p.status.Tasks) > 0 {
		rows = p.taskRows(room - 1)
	} else {
		rows = p.task()
	}
	rows = task.Last(append(rows, p.totals()), room)
	for i, row := range rows {
		rows[i] = p.fit("  " + row)
	}
	return rows
}

func (p panel) task() (rows []string) {
	s := p.status
	if !s.IsProject {
		rows = append(rows, p.stages(s))
	}
	rows = append(rows, p.paint(warning, "▸ "+doing(s)))
	if step := p.step(s); step != "" {
		rows = append(rows, p.paint(faint, "  "+step))
	}
	if e, mended := lastRejection(s.Timeline); e.Seq > 0 {
		tone, heading := bad, e.Heading()
		if mended {
			tone = faint
		}
		if p.narrow() {
			heading = e.Actor.Label()
		}
		rows = append(rows, p.paint(tone, "✗ "+heading+": "+append(slices.Clone(e.Details), e.Text)[0]))
	}
	return rows
}

// totals is the time and the cost.
func (p panel) totals() string {
	s := p.status
	parts := []string{display.Clock(p.now.Sub(s.Since())), display.Share(s)}
	if len(s.Tasks) > 0 {
		count := stateCounts{}
		for _, t := range s.Tasks {
			count[t.State]++
		}
		parts = append(parts, fmt.Sprintf("%d of %d landed", count[task.Done], len(s.Tasks)))
	} else if s.Generation > 1 {
		parts = append(parts, fmt.Sprintf("generation %d", s.Generation))
	}
	line := p.paint(plain, strings.Join(parts, " · "))
	if hinted := line + p.paint(faint, " · Ctrl-C detaches"); columnsOf(hinted)+2 <= p.Width() {
		return hinted
	}
	return line
}

// taskRows has a row for each of a project's tasks. Of more than there is room for, it
// keeps those that need a person or are at work, and counts the others.
func (p panel) taskRows(room int) []string {
	tasks := p.status.Tasks
	order := make([]int, len(tasks))
	for i := range order {
		order[i] = i
	}
	var rest []string
	if len(tasks) > room {
		slices.SortStableFunc(order, func(a, b int) int {
			return slices.Index(states, tasks[a].State) - slices.Index(states, tasks[b].State)
		})
		kept, left := max(room-1, 0), stateCounts{}
		for _, i := range order[kept:] {
			left[tasks[i].State]++
		}
		rest = []string{p.paint(faint, fmt.Sprintf("… %d more: %s", len(tasks)-kept, left))}
		order = order[:kept]
		slices.Sort(order)
	}
	var idWidth, costWidth int
	for _, i := range order {
		idWidth, costWidth = max(idWidth, len(tasks[i].ID)), max(costWidth, len(cost(tasks[i].Spent)))
	}
	var rows []string
	for _, i := range order {
		rows = append(rows, p.taskRow(tasks[i], min(idWidth, p.Width()/3), costWidth))
	}
	return append(rows, rest...)
}

func (p panel) taskRow(t task.Status, idWidth, costWidth int) string {
	tone := display.StateTone(t.State)
	cells := []string{p.paint(tone, display.StateMark(t.State)+" "+pad(cut(string(t.ID), idWidth), idWidth))}
	if !p.narrow() {
		cells = append(cells, p.marks(t), p.paint(plain, pad(cost(t.Spent), costWidth)))
	}
	cells = append(cells, p.paint(plain, doing(t)))
	if step := p.step(t); step != "" {
		cells = append(cells, p.paint(faint, step))
	}
	return strings.Join(cells, "  ")
}

// doing says what a task is busy with, or why it is not.
func doing(s task.Status) string {
	switch {
	case s.Question != nil:
		return "waits for you: " + question.Subject(s.Question.Topic)
	case s.State == task.Paused:
		return cmp.Or(s.Doing, "paused") + "; belay resume " + string(s.ID)
	case s.State == task.Done:
		return "landed"
	case s.State.Ended():
		return string(s.State) + ": " + task.OneLine(display.Detail(s))
	default:
		return cmp.Or(s.Doing, string(s.State))
	}
}

// step is the latest step of the agent that is at work, if one is.
func (p panel) step(s task.Status) string {
	step, ok := p.steps[s.ID]
	if !ok || s.State != task.Running || s.Seq() > 0 && step.At.Before(s.Timeline[len(s.Timeline)-1].At) {
		return ""
	}
	if !step.Role.Produces() && !step.Role.Judges() {
		return step.Role.Label() + ": " + display.StepTitle(step.Step) // no stage names it
	}
	return display.StepTitle(step.Step)
}

// lastRejection also says whether its critic has approved since, or the work was given up.
func lastRejection(timeline []task.Event) (e task.Event, mended bool) {
	for i, e := range slices.Backward(timeline) {
		if e.Kind == task.EventRejected || e.Kind == task.EventBlocked {
			return e, slices.ContainsFunc(timeline[i+1:], func(next task.Event) bool {
				approves := next.Kind == task.EventApproved || next.Kind == task.EventPassed || next.Kind == task.EventSubmitted || next.Action == task.Approve
				return next.Kind == task.EventRecreated || next.Actor == e.Actor && approves
			})
		}
	}
	return e, false
}

// stages names the pipeline's stages, or in a narrow window only the current one.
func (p *Printer) stages(s task.Status) string {
	var cells []string
	for i, stage := range task.Stages() {
		if s.Pipeline.Runs(stage) {
			mark, tone := display.StageMark(s, i)
			cells = append(cells, p.paint(tone, mark+" "+display.StageNames[i]))
		}
	}
	if line := strings.Join(cells, "  "); columnsOf(line)+2 <= p.Width() {
		return line
	}
	if i := slices.Index(task.Stages(), s.Stage); i >= 0 {
		return p.marks(s) + "  " + p.paint(strong, display.StageNames[i])
	}
	return p.marks(s)
}

// marks has a character for each stage, with each producer beside its judges.
func (p *Printer) marks(s task.Status) (line string) {
	for i, stage := range task.Stages() {
		if !s.Pipeline.Runs(stage) {
			continue
		}
		if line != "" && stage.Produces() {
			line += " "
		}
		mark, tone := display.StageMark(s, i)
		line += p.paint(tone, mark)
	}
	return line
}
