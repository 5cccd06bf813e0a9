package activities

import (
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/sandbox"
)

// sandbox confines set-up and checks to a room.
func (s *site) sandbox(r *room) proc.Sandbox {
	if s.launch.Sandbox.Mode == sandbox.None {
		return nil
	}
	return s.cell(r)
}

// sandbox confines an agent to its worktree. It may read its task's record, to which
// prompts refer, and each kind asks for the few files that it must write.
func (r *run) sandbox(files string) proc.Sandbox {
	if r.site.launch.Sandbox.Mode == sandbox.None {
		return nil
	}
	cell := r.site.cell(r.tree.room)
	cell.Read = append(append(cell.Read, files), r.site.record.Readable()...)
	// People keep an agent's script beside config.yaml.
	for _, word := range r.site.launch.Agents[r.Agent].Command {
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			cell.Read = append(cell.Read, word)
		}
	}
	return cell
}

func (s *site) cell(r *room) sandbox.Cell {
	return sandbox.Cell{
		Settings: s.launch.Sandbox, Env: s.launch.Env,
		Work: r.Dir(), Temp: filepath.Join(r.dir, "tmp"),
		// The settings may be a link into the user's dotfiles.
		Hide: []string{string(s.store), s.launch.ConfigDir, filepath.Join(s.launch.ConfigDir, "config.yaml")},
		Read: []string{s.repo.Root(), s.repo.CommonDir()},
	}
}
