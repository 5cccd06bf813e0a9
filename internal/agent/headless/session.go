package headless

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/agent"
)

// Session is what one run remembers between starts of its program, and across
// a crash of Belay.
type Session struct {
	// ID names the program's conversation. It is empty until there is one.
	ID string `json:"id,omitempty"`
	// Calls counts the run's model calls, in all its conversations.
	Calls int `json:"calls,omitempty"`
	// Guidance is all that a person has said during the run, of which the
	// conversation has answered the first Heard.
	Guidance []string `json:"guidance,omitempty"`
	Heard    int      `json:"heard,omitempty"`

	path string
}

// OpenSession loads the run's session, or begins one.
func OpenSession(req agent.Request) (*Session, error) {
	s := &Session{path: filepath.Join(req.Files, "session.json")}
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, agent.Faultf(agent.Crashed, "cannot load the agent's session: %v", err)
	}
	if json.Unmarshal(data, s) != nil || s.Heard < 0 || s.Heard > len(s.Guidance) {
		return &Session{path: s.path}, nil // a damaged file costs only the conversation
	}
	return s, nil
}

// Save writes the session in one piece.
func (s *Session) Save() error {
	data, err := json.Marshal(s)
	if err == nil {
		err = os.WriteFile(s.path+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(s.path+".new", s.path)
	}
	if err != nil {
		return agent.Faultf(agent.Crashed, "cannot save the agent's session: %v", err)
	}
	return nil
}

// Listen collects new guidance and reports whether there was any.
func (s *Session) Listen(m agent.Monitor) (bool, error) {
	said := m.Guidance()
	if len(said) == 0 {
		return false, nil
	}
	s.Guidance = append(s.Guidance, said...)
	return true, s.Save()
}
