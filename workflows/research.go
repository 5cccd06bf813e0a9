package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// Inquiry is a question that a coordinator wants answered for a stuck stage.
type Inquiry struct {
	Crew     Crew   `json:"crew"`
	Question string `json:"question"`
	// Task is the text of the task that is stuck.
	Task string `json:"task"`
	// Directions and Guidance are what the user has said about it.
	Directions []task.Intervention `json:"directions,omitempty"`
	Guidance   []string            `json:"guidance,omitempty"`
	Commit     task.Commit         `json:"commit"`
}

// Findings answer an Inquiry, or say why they cannot.
type Findings struct {
	Body       string        `json:"body,omitempty"`
	Failure    string        `json:"failure,omitempty"`
	OverBudget bool          `json:"over_budget,omitempty"`
	Away       *task.Absence `json:"away,omitempty"`
	Tally
}

// Research is a supporting research task: the pipeline's first loop, on a
// question. It has no ladder of its own; the coordinator hears of a failure.
func Research(ctx workflow.Context, in Inquiry) (Findings, error) {
	scope := in.Crew.Scope
	t := newTaskRun(ctx, TaskInput{Spec: task.Spec{
		ID: scope.Task, Repo: scope.Repo, Text: in.Question, Base: scope.Base, Suite: task.Suite{Setup: scope.Setup},
		Copy: scope.Copy, Cast: in.Crew.Cast, Fallback: in.Crew.Fallback, Limits: scope.Limits, Queue: in.Crew.Queue,
	}})
	t.berth, t.supports, t.Directions, t.Guidance = in.Crew.Berth, in.Task, in.Directions, in.Guidance
	t.Status.Generation, t.Status.Checkpoint, t.Status.Budget = scope.Generation, in.Commit, in.Crew.Budget
	t.account(in.Crew.Tally)

	err := t.converge(ctx, task.Researcher, t.judge(task.ResearchValidator))
	switch {
	case temporal.IsCanceledError(err):
		return Findings{}, err
	case err != nil:
		return Findings{Failure: err.Error(), OverBudget: t.Status.Budget.Less(t.Status.Spent).Empty(), Away: absence(err), Tally: t.tally()}, nil
	default:
		return Findings{Body: t.Research.Passed.Body, Tally: t.tally()}, nil
	}
}

// research orders supporting research. When that fails, the coordinator escalates.
func (c *Case) research(ctx workflow.Context, question string) (*task.Support, error) {
	findings := Findings{Tally: c.Crew.Tally}
	inquiry := Inquiry{Crew: c.Crew, Question: question, Task: c.Brief.Task, Guidance: c.Brief.Guidance, Commit: c.Commit}
	for _, d := range c.Brief.Directions {
		if d.By == task.Person {
			inquiry.Directions = append(inquiry.Directions, d)
		}
	}
	if err := child(ctx, "research", question, Research, inquiry).Get(ctx, &findings); temporal.IsCanceledError(err) {
		return nil, err
	} else if err != nil {
		findings.Failure = err.Error()
	}
	c.Crew.Tally = findings.Tally
	switch {
	case findings.OverBudget:
		return nil, activities.Stop{Why: activities.OverBudget, Message: findings.Failure}
	case findings.Away != nil:
		return nil, away(findings.Away)
	case findings.Failure != "":
		c.passUp(task.Coordinator, fmt.Sprintf("the research that it ordered failed: %s", findings.Failure))
		return nil, nil
	default:
		return &task.Support{Question: question, Findings: findings.Body}, nil
	}
}
