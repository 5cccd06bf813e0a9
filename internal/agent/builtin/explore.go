package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/builtin/tools"
	"github.com/belay/belay/internal/task"
)

const (
	maxExplorerSteps = 30
	maxSummary       = 8 << 10

	explorerSchema = `{"type":"object","properties":{"summary":{"type":"string"}},"required":["summary"],"additionalProperties":false}`
	explorerPrompt = `You are the explorer. Another agent has a question about this repository, and will see only your summary. Search and read until you can answer it. Then submit a few hundred words at most: the answer, the path and line of each fact, and what you could not find.

The question:

`
)

type exploreArguments struct {
	Question string `json:"question" jsonschema:"complete in itself, since the explorer knows nothing of your task"`
}

func (a exploreArguments) Subject() string { return a.Question }

func (r *run) exploreTool() tools.Tool {
	return tools.Define("explore",
		"Have an explorer search and read the worktree to answer a broad question. "+
			"You get a short summary, and what it read stays out of your context.",
		r.explore)
}

// explore answers a question in a run of its own, whose steps and spending
// count as this run's.
func (r *run) explore(ctx context.Context, args exploreArguments) (string, error) {
	req := r.Request
	req.Role, req.Prompt, req.Schema, req.Correction = task.Explorer, explorerPrompt+args.Question, json.RawMessage(explorerSchema), ""
	req.Monitor = unguided{r.Monitor}
	// Named after the call, so that an interrupted explorer is resumed too.
	req.Files = filepath.Join(r.Files, "explore-"+r.history.open()[0].ID)
	req.MaxSteps = min(maxExplorerSteps, r.stepsLeft()-1)
	if req.MaxSteps < 1 {
		return "", errors.New("too few steps are left to explore")
	}
	explorer, err := r.agent.start(req)
	if err != nil {
		return "", err
	}
	defer explorer.close()

	result, err := explorer.work(ctx)
	if err != nil && !explorerFailed(err) {
		return "", err
	}
	if err := r.history.add(entry{Delegated: explorer.history.steps}); err != nil {
		return "", err
	}
	var answer struct{ Summary string }
	if err != nil || json.Unmarshal(result, &answer) != nil || strings.TrimSpace(answer.Summary) == "" {
		return "", fmt.Errorf("the explorer gave no summary in %s; ask a narrower question or look yourself",
			task.Count(explorer.history.steps, "step"))
	}
	return task.Clip(answer.Summary, maxSummary), nil
}

// explorerFailed tells the explorer's own failures from those that stop its
// caller as well.
func explorerFailed(err error) bool {
	var fault *agent.Fault
	if errors.As(err, &fault) {
		return fault.Kind == agent.Invalid || fault.Kind == agent.Overflow
	}
	return errors.Is(err, agent.ErrStepLimit)
}

// unguided leaves a person's guidance for the agent that it was meant for.
type unguided struct{ agent.Monitor }

func (unguided) Guidance() []string { return nil }
