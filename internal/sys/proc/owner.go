package proc

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
)

// lineageVariable lists the marks of every Run that a process descends from.
const lineageVariable = "BELAY_LINEAGE"

// Owner names a set of processes, so that they can be found after they
// left their group or Belay restarted. It must be unique on the machine.
type Owner string

// A mark is a word in the environment that descendants inherit.
type mark string

func newMark() mark { return mark(rand.Text()) }

func (o Owner) mark() mark {
	sum := sha256.Sum256([]byte(o))
	return mark(fmt.Sprintf("%x", sum[:12]))
}

// marked adds the marks of a run and its owner. It hands down the marks that
// this process carries too: when one Belay runs another, the outer one must
// find all that the inner one started.
func (e Env) marked(run mark, owner Owner) Env {
	marks := append(strings.Fields(os.Getenv(lineageVariable)), string(run))
	if owner != "" {
		marks = append(marks, string(owner.mark()))
	}
	return e.With(lineageVariable + "=" + strings.Join(marks, " "))
}

func (e Env) carries(m mark) bool {
	return slices.Contains(strings.Fields(e.Get(lineageVariable)), string(m))
}

// Reap ends every process left from earlier Runs with this owner.
func Reap(ctx context.Context, owner Owner) error {
	if owner == "" {
		return nil
	}
	return newTree(owner.mark()).end(ctx)
}

// SetProcessOwner makes this process the owner of every later Run, and ends what is left
// from the last process that did so. Only one may live at a time.
func SetProcessOwner(ctx context.Context, owner Owner) error {
	if err := Reap(ctx, owner); err != nil {
		return err
	}
	return os.Setenv(lineageVariable, strings.TrimSpace(os.Getenv(lineageVariable)+" "+string(owner.mark())))
}

// Unowned returns the arguments that run argv beyond the reach of [Reap], for a
// short command that does more harm cut off than finished.
func (e Env) Unowned(argv []string) ([]string, error) {
	program, err := e.LookPath(argv[0])
	return slices.Concat(Shell("unset "+lineageVariable+`; exec "$0" "$@"`), []string{program}, argv[1:]), err
}

// FindByEnv lists the living processes that were started with a KEY=value pair.
func FindByEnv(pair string) (pids []int) {
	pids, _ = listPIDs() // Where none can be listed, none is found.
	return slices.DeleteFunc(pids, func(pid int) bool { return !slices.Contains(environment(pid), pair) })
}

// StartedByBelay reports whether this process, whose environment is env, descends from a Run.
// It asks its ancestors too, since an agent CLI gives its servers few of its own variables.
func StartedByBelay(env Env) bool {
	const maxAncestors = 256
	pid := os.Getppid()
	for range maxAncestors {
		if env.Get(lineageVariable) != "" {
			return true
		}
		ancestor, alive := lookUp(pid)
		if pid == 0 || !alive {
			break
		}
		env, pid = environment(pid), ancestor.parent
	}
	return false
}
