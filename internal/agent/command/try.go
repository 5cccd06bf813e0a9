package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/headless"
)

const (
	// maxTries is far more than supervision and restarts add up to.
	maxTries = 1000
	// lastTryFile lies beside the tries' folders, where the program cannot write.
	lastTryFile = "last-try.json"
)

// try is one start of the program. Its folder is always new, so that an earlier try's
// result cannot pass for this one's. It is saved, since the program may outlive Belay.
type try struct {
	Number      int  `json:"number"`
	PromptBytes int  `json:"prompt_bytes"`
	Charged     bool `json:"charged"`
	// Failed marks a try that Belay saw crash, or stopped.
	Failed bool `json:"failed"`

	files string
}

func newTry(req agent.Request) (*try, error) {
	for n := 1; n <= maxTries; n++ {
		t := &try{Number: n, files: req.Files}
		switch err := os.Mkdir(t.dir(), 0o700); {
		case err == nil:
			return t, os.WriteFile(t.schema(), req.Schema, 0o600)
		case !errors.Is(err, fs.ErrExist):
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s already holds %d tries", req.Files, maxTries)
}

func lastTry(req agent.Request) (*try, bool) {
	t := &try{files: req.Files}
	data, err := os.ReadFile(filepath.Join(req.Files, lastTryFile))
	return t, err == nil && json.Unmarshal(data, t) == nil
}

func (t *try) save() error {
	return headless.Save(filepath.Join(t.files, lastTryFile), "the state of the program's try", t)
}

func (t *try) charge(m agent.Monitor, r result) error {
	m.Charge(r.spend(t.PromptBytes))
	t.Charged = true
	return t.save()
}

func (t *try) dir() string    { return filepath.Join(t.files, "try-"+strconv.Itoa(t.Number)) }
func (t *try) schema() string { return filepath.Join(t.dir(), "schema.json") }
func (t *try) result() string { return filepath.Join(t.dir(), "result.json") }
func (t *try) log() string    { return filepath.Join(t.dir(), "output.log") }

func (t *try) howToHandIn(schema json.RawMessage) string {
	return fmt.Sprintf("## How to hand in your result\n\n"+
		"Write it as one JSON object, and nothing else, to the file that $BELAY_RESULT names:\n\n%s\n\n"+
		"It must fit this JSON Schema, which is also in the file that $BELAY_SCHEMA names:\n\n%s", t.result(), schema)
}
