// Package command makes any program an agent: it gets the prompt on stdin and
// writes its result to a file.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/headless"
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/task"
)

const (
	// maxTries is far more than supervision and restarts add up to.
	maxTries = 1000
	// maxShown is how many lines of one try's output become steps.
	maxShown = 200
)

type program struct{ argv []string }

// New checks that the definition names a program that exists.
func New(def agent.Definition, env proc.Env) (agent.Agent, error) {
	argv, err := headless.Locate(def.Command, env)
	if err != nil {
		return nil, fmt.Errorf("kind command: %w; set command to an absolute path or a program on PATH, "+
			"as in command: [/opt/my-agent, --quiet]", err)
	}
	return program{argv}, nil
}

// Describe says in one line what runs and what bounds its spending.
func Describe(def agent.Definition) string {
	name := "(none)"
	if len(def.Command) > 0 {
		name = task.OneLine(def.Command[0]) // the arguments may hold a key
	}
	return fmt.Sprintf("the program %s, which pays its own way; the price is unknown unless it reports cost_usd", name)
}

// Run starts the program once. It has no conversation, so every try gets the
// whole prompt and all the guidance so far.
func (p program) Run(ctx context.Context, req agent.Request) (json.RawMessage, error) {
	if req.Monitor.Left().Empty() {
		return nil, agent.ErrBudget
	}
	session, err := headless.OpenSession(req)
	if err != nil {
		return nil, err
	}
	if _, err := session.Listen(req.Monitor); err != nil {
		return nil, err
	}
	t, err := newTry(req)
	if err != nil {
		return nil, agent.Faultf(agent.Crashed, "cannot prepare the program's files: %v", err)
	}

	prompt := headless.Message(req.Prompt, headless.Guidance(session.Guidance),
		t.howToHandIn(req.Schema), headless.Correction(req.Correction))
	show := showLines(req.Monitor, t.log())
	ending, err := headless.Program{
		Argv: p.argv, Stdin: prompt, Log: t.log(), Stdout: show, Stderr: show,
		Needs: proc.Needs{Folders: []string{string(t)}},
		Env: req.Env.With("BELAY_ROLE="+string(req.Role), "BELAY_TASK="+string(req.Task),
			"BELAY_SCHEMA="+t.schema(), "BELAY_RESULT="+t.result()),
	}.Run(ctx, req)

	// However the program ended, it may have spent money.
	result, invalid := readResult(t.result())
	req.Monitor.Charge(result.spend(prompt))
	switch {
	case err != nil:
		return nil, err
	case !ending.OK():
		return nil, ending.Crash()
	case invalid != nil:
		return nil, &agent.Fault{Kind: agent.Invalid, Detail: invalid.Error()}
	default:
		return result.text, nil
	}
}

// try is the folder of one start of the program. It is always new, so that an
// earlier try's result cannot pass for this one's.
type try string

func newTry(req agent.Request) (try, error) {
	for n := 1; n <= maxTries; n++ {
		dir := filepath.Join(req.Files, "try-"+strconv.Itoa(n))
		switch err := os.Mkdir(dir, 0o700); {
		case err == nil:
			return try(dir), os.WriteFile(try(dir).schema(), req.Schema, 0o600)
		case !errors.Is(err, fs.ErrExist):
			return "", err
		}
	}
	return "", fmt.Errorf("%s already holds %d tries", req.Files, maxTries)
}

func (t try) schema() string { return filepath.Join(string(t), "schema.json") }
func (t try) result() string { return filepath.Join(string(t), "result.json") }
func (t try) log() string    { return filepath.Join(string(t), "output.log") }

func (t try) howToHandIn(schema json.RawMessage) string {
	return fmt.Sprintf("## How to hand in your result\n\n"+
		"Write it as one JSON object, and nothing else, to the file that $BELAY_RESULT names:\n\n%s\n\n"+
		"It must fit this JSON Schema, which is also in the file that $BELAY_SCHEMA names:\n\n%s", t.result(), schema)
}

// showLines reports the first lines of output as steps.
func showLines(m agent.Monitor, log string) func([]byte) error {
	seen := 0
	return func(line []byte) error {
		switch seen++; {
		case seen <= maxShown:
			text := task.Clip(strings.ToValidUTF8(string(line), "\uFFFD"), task.MaxSummary)
			m.Step(agent.Step{Kind: agent.StepMessage, Output: text})
		case seen == maxShown+1:
			m.Step(agent.Step{Kind: agent.StepMessage, Output: "the rest of the output is in " + log})
		}
		return nil
	}
}
