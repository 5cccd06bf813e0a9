package web

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/belay/belay/internal/task"
)

// live answers with a word that differs once the page at ?path= may have changed. Open pages
// poll it, since a stream each would soon use up the browser's six connections. It reads
// only the disk, and asks neither Temporal nor git.
func (s *Server) live(w http.ResponseWriter, r *http.Request) {
	hash, path := sha256.New(), r.URL.Query().Get("path")
	if id, err := task.ParseID(strings.TrimPrefix(path, "/tasks/")); err == nil {
		s.stampTask(hash, id)
	} else if path == "/" {
		if err := s.stampHome(hash); err != nil {
			s.fail(w, r, err)
			return
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintf(w, "%x", hash.Sum(nil)) // the browser has left
}

func (s *Server) stampTask(hash io.Writer, id task.ID) {
	s.Client.Store().Stamp(hash, id)
	status, _ := s.Client.Recorded(id) // the page says what is wrong with it
	for i := range status.Tasks {
		s.Client.Store().Stamp(hash, status.Tasks[i].ID)
	}
}

func (s *Server) stampHome(hash io.Writer) error {
	store := s.Client.Store()
	if tasks, err := os.Stat(store.Task("").Dir); err == nil { // for one that came and ended, or was collected
		_, _ = fmt.Fprintln(hash, tasks.ModTime().UnixNano())
	}
	unfinished, err := store.Unfinished()
	if err != nil {
		return err
	}
	for i := range unfinished {
		store.Stamp(hash, unfinished[i].ID)
	}
	watches, err := store.ActiveWatches()
	for _, watch := range watches {
		store.Stamp(hash, watch.ID)
	}
	return err
}
