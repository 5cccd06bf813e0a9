package starter

import (
	"context"
	"io"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/retro"
)

// Report says what failed, which layer recovered it, and what that cost.
type Report = retro.Report

// maxPageDiff is how much of one task's change a page shows.
const maxPageDiff = 1 << 20

// Report looks back on a task, on a project with its tasks, or without an id on
// all the tasks of this home.
func (c *Client) Report(ctx context.Context, id ID) (*Report, error) {
	var statuses []Status
	var err error
	if id == "" {
		statuses, err = c.List(ctx)
	} else {
		var status Status
		status, err = c.Status(ctx, id)
		statuses = append([]Status{status}, status.Tasks...)
	}
	if err != nil {
		return nil, err
	}
	report := retro.New()
	for _, status := range statuses {
		rec := c.store.Task(status.ID)
		charges, err := rec.Charges()
		if err == nil && status.Timeline == nil {
			status.Timeline, err = rec.Timeline()
		}
		if err != nil {
			return nil, err
		}
		report.Add(status, charges)
	}
	return report, nil
}

// WritePage writes a report as one HTML page, with each task's timeline, findings,
// change and receipt. Git runs with env.
func (c *Client) WritePage(ctx context.Context, report *Report, env []string, w io.Writer) error {
	chapters := make([]retro.Chapter, len(report.Tasks))
	for i, status := range report.Tasks {
		story, err := c.store.Task(status.ID).Story()
		if err != nil {
			return err
		}
		diff := proc.NewCapture(maxPageDiff)
		if _, err := c.Diff(ctx, status.ID, env, diff); err != nil {
			_, _ = io.WriteString(diff, "The change cannot be read: "+err.Error())
		}
		chapters[i] = retro.Chapter{Status: status, Story: story, Diff: diff.String()}
	}
	return report.WritePage(w, chapters)
}
