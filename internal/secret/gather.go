package secret

import (
	"io"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/proc"
)

// Gather is FromEnv with the credentials of the files that a task copies from
// the checkout at root. What is not a readable file adds none.
func Gather(env proc.Env, alsoNames []string, root string, copied []string) Set {
	const maxFile = 1 << 20
	set := FromEnv(env, alsoNames...)
	for _, name := range copied {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.Open(path); err == nil {
			text, _ := io.ReadAll(io.LimitReader(file, maxFile))
			_ = file.Close()
			set = set.WithFile(text)
		}
	}
	return set
}
