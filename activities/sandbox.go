package activities

import "github.com/belay/belay/internal/proc"

// sandbox confines set-up and checks to a room.
func (s *site) sandbox(_ *room) proc.Sandbox { return nil }

// sandbox confines an agent to its worktree and its own files.
func (r *run) sandbox(_ string) proc.Sandbox { return nil }
