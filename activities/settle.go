package activities

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

// openRunFile is in a task's record for as long as one of its agents runs.
const openRunFile = "open-run.json"

var (
	// thisProcess tells its own open runs from those of one that has died.
	thisProcess = rand.Text()
	settling    sync.Mutex
)

// openRun is what it takes to charge a run whose process died before the run ended.
type openRun struct {
	Process string   `json:"process"`
	Run     RunInput `json:"run"`
	Files   string   `json:"files"`
}

func (s *site) openRunPath() string { return filepath.Join(s.record.Dir, openRunFile) }

// markOpen notes the run in the record until done is called.
func (r *run) markOpen(files string) (done func(), err error) {
	data, err := json.Marshal(openRun{Process: thisProcess, Files: files, Run: RunInput{
		Scope: Scope{Generation: r.Scope.Generation}, Number: r.Number, Agent: r.Agent,
		Brief: task.Brief{Role: r.Brief.Role, Round: r.Brief.Round},
	}})
	if err != nil {
		return nil, err
	}
	path := r.site.openRunPath()
	// A note that stays is harmless, since nothing is charged twice.
	return func() { _ = os.Remove(path) }, os.WriteFile(path, data, 0o600)
}

// abandonedRun returns the run that an earlier process left open, if there is one.
func (s *site) abandonedRun() (open openRun, found bool) {
	data, err := os.ReadFile(s.openRunPath())
	if err != nil || json.Unmarshal(data, &open) != nil {
		return open, false
	}
	return open, open.Process != thisProcess
}

// settle charges what an agent spent while Belay was dead. Every activity begins with
// it, since the task may be cancelled or start over, and never ask for that run again.
// The service has ended the agent's processes at its start.
func (a *Activities) settle(s *site) error {
	settling.Lock()
	defer settling.Unlock()
	open, found := s.abandonedRun()
	if !found {
		return nil
	}
	// An agent that cannot be made or settled now settles when its run goes on.
	player, _ := a.newAgent(s.launch.Agents[open.Run.Agent], s.launch.Env)
	if settler, ok := player.(agent.Settler); ok {
		monitor := &meter{record: s.record, in: open.Run, secrets: s.secrets}
		_ = settler.Settle(agent.Request{Files: open.Files, Env: s.launch.Env, Monitor: monitor})
	}
	if err := os.Remove(s.openRunPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
