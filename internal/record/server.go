package record

import "github.com/belay/belay/internal/task"

// Server is one namespace of a Temporal server. The zero Server is an unknown one.
type Server struct {
	// Name is for people, and has the address by which the server was reached.
	Name string `json:"name"`
	// ID is the namespace's own, which is the same under every address. The embedded
	// server needs none, since a home has only one.
	ID string `json:"id,omitempty"`
}

// Is reports whether both are the same server.
func (s Server) Is(other Server) bool {
	if s.ID != "" && other.ID != "" {
		return s.ID == other.ID
	}
	return s.Name == other.Name
}

// Server returns the one on which a task or its project began. It is unknown for a task
// that another home or an early Belay started.
func (s Store) Server(id task.ID) Server {
	origin, _ := s.Task(id).Origin()
	if origin.Spec.Project != "" {
		origin, _ = s.Task(origin.Spec.Project).Origin()
	}
	return origin.Server
}
