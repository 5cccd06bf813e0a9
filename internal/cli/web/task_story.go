package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/starter"
)

// A page has only so many of the latest events and steps.
const (
	maxStoryEvents = 400
	maxShownSteps  = 60
)

// storyView is a task's events, by generation or follow-up and then by round.
type storyView struct {
	Chapters []storyChapter
	// Omitted counts the earliest events, and Problem says why the record's cannot be read.
	Omitted int
	Problem string
}

type storyChapter struct {
	Title  string
	Rounds []storyRound
}

// storyRound has no title for the events before any round.
type storyRound struct {
	Title string
	page.Timeline
}

func storyOf(status starter.Status, rec record.Record) (story storyView) {
	log, err := rec.EventLog()
	if err != nil {
		story.Problem = err.Error()
	}
	for _, e := range status.Timeline {
		if len(log) == 0 || e.Seq > log[len(log)-1].Seq { // the workflow is ahead of its record
			log = append(log, task.Entry{Event: e})
		}
	}
	events := make([]task.Event, len(log))
	for i, e := range log {
		events[i] = e.Event
	}
	story.Omitted = max(len(log)-maxStoryEvents, 0)

	chapters, current := display.Chapters(events, status.Started), display.Chapter{Since: status.Started}
	producer, round := task.Worker, ""
	for i, e := range log {
		next, begins := chapters[i]
		if begins {
			current, producer, round = next, task.Worker, ""
		}
		if e.Actor.Produces() {
			producer = e.Actor
		}
		if e.Round > 0 {
			round = task.InRound(producer.Label(), e.Round)
		}
		if i < story.Omitted {
			continue
		}
		if begins || story.Chapters == nil {
			story.Chapters = append(story.Chapters, storyChapter{Title: current.Title})
		}
		story.Chapters[len(story.Chapters)-1].add(round, status.ID, current.Since, e)
	}
	return story
}

func (c *storyChapter) add(round string, id task.ID, since time.Time, e task.Entry) {
	if len(c.Rounds) == 0 || c.Rounds[len(c.Rounds)-1].Title != round {
		c.Rounds = append(c.Rounds, storyRound{round, page.Timeline{Task: id, Started: since}})
	}
	last := &c.Rounds[len(c.Rounds)-1]
	last.Events = append(last.Events, e)
}

// stepsView is the latest that a task's agents did, newest first.
type stepsView struct {
	Runs    []stepsRun
	Earlier bool
	Problem string
}

type stepsRun struct {
	Title string
	Steps []stepView
}

type stepView struct {
	// ID stays the same as later steps arrive, so that an open output stays open.
	ID            string
	At            time.Time
	Title, Output string
	Failed        bool
}

func stepsOf(rec record.Record) (view stepsView) {
	steps, earlier, err := rec.LatestSteps(maxShownSteps)
	if err != nil {
		return stepsView{Problem: err.Error()}
	}
	view.Earlier = earlier
	atOnce := map[int64]int{}
	for i, step := range steps {
		if i == 0 || step.Run != steps[i-1].Run {
			view.Runs = slices.Insert(view.Runs, 0, stepsRun{Title: task.InRound(step.Role.Label(), step.Round)})
		}
		at := step.At.UnixNano()
		atOnce[at]++
		shown := stepView{ID: fmt.Sprintf("step-%d-%d", at, atOnce[at]), At: step.At, Output: strings.TrimRight(step.Output, "\n"), Failed: step.Failed}
		if step.Kind != agent.StepMessage {
			shown.Title = display.StepTitle(step.Step)
		}
		view.Runs[0].Steps = slices.Insert(view.Runs[0].Steps, 0, shown)
	}
	return view
}
