package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/record"
)

var (
	//go:embed agent.sh
	agentScript string
	//go:embed floor.sh
	floorScript string
)

// parallel is how many agents and checks run at once, in Belay and in the floor.
const parallel = 4

// workload is what one task has to do.
type workload struct {
	check         string
	files, rounds int
}

var (
	// bare has a check that takes no time either, which is the worst case for a ratio.
	bare = workload{check: "test -f go.mod", files: 100, rounds: 1}
	// tested has about the smallest real test suite there is.
	tested = workload{check: "go test -count=1 .", files: 100, rounds: 1}
)

// fixture is a scratch repository, with a home for each binary that is timed.
type fixture struct {
	dir string
	workload
	env []string
	// homes ends with that of the binary under test.
	homes []home
	// tasks counts the ids that have been given out.
	tasks int
}

// home is one binary with a state folder of its own.
type home struct {
	*fixture
	binary, name string
}

// withFixture calls use with a new fixture, and leaves nothing of it behind.
func (b bench) withFixture(ctx context.Context, w workload, use func(*fixture) error) error {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	f := &fixture{dir: dir, workload: w}
	if b.against != "" {
		f.homes = append(f.homes, home{f, b.against, "other"})
	}
	f.homes = append(f.homes, home{f, b.belay, "home"})
	err = f.create(ctx, b.sandbox)
	if err == nil {
		err = use(f)
	}
	for _, h := range f.homes {
		_, stopErr := h.run(context.WithoutCancel(ctx), "stop")
		err = errors.Join(err, stopErr)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) create(ctx context.Context, sandbox string) error {
	cache, err := exec.CommandContext(ctx, "go", "env", "GOCACHE").Output()
	if err != nil {
		return fmt.Errorf("find Go's build cache: %w", err)
	}
	f.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.path("user"), "TMPDIR=" + f.path("tmp"),
		"GOCACHE=" + strings.TrimSpace(string(cache)), "CGO_ENABLED=0", "GIT_CONFIG_NOSYSTEM=1",
		"AGENT=" + f.path("agent.sh"), "CHECK=" + f.check, "ROUNDS=" + strconv.Itoa(f.rounds),
	}
	files := map[string]string{
		"agent.sh": agentScript, "floor.sh": floorScript, "tmp/.keep": "",
		"user/.gitconfig":  "[user]\nname = Bench\nemail = bench@localhost\n[gc]\nauto = 0\n",
		"repo/go.mod":      "module sum\n\ngo 1.22\n",
		"repo/sum.go":      "package sum\n\nfunc Sum(a, b int) int { return a + b }\n",
		"repo/sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
	}
	for _, h := range f.homes {
		files[h.name+"/config.yaml"] = fmt.Sprintf("agents: {default: {kind: command, command: [%q]}}\nsandbox: %q\n"+
			"limits: {parallel: %d, parallel_checks: %[3]d, max_rounds: %d, min_approaches: %[4]d, %s}\n",
			f.path("agent.sh"), sandbox, parallel, f.rounds+1, noMutants(ctx, h.binary))
	}
	for name, text := range files {
		err = errors.Join(err, f.write(name, text))
	}
	const perFolder, own = 50, 3
	for i := 0; i < f.files-own && err == nil; i++ {
		err = f.write(fmt.Sprintf("repo/data/%d/%d.txt", i/perFolder, i), strings.Repeat(fmt.Sprintf("This is file %d.\n", i), 20))
	}
	if err == nil {
		_, err = f.time(ctx, nil, "sh", "-c", "git init -q && git add --all && git commit -qm Begin && git gc -q && sync")
	}
	return err
}

// noMutants is the limit that turns them off, unless the binary is too old to know it.
func noMutants(ctx context.Context, binary string) string {
	if schema, _ := exec.CommandContext(ctx, binary, "schema", "config").Output(); bytes.Contains(schema, []byte(`"mutants"`)) {
		return "mutants: 0"
	}
	return ""
}

func (f *fixture) write(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(f.path(name)), 0o700), os.WriteFile(f.path(name), []byte(text), 0o700))
}

// time runs a command in the repository, which must succeed.
func (f *fixture) time(ctx context.Context, variables []string, argv ...string) (cost, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	var diagnostics bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = f.path("repo"), slices.Concat(f.env, variables), &diagnostics
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &diagnostics)
	}
	return cost{took: time.Since(start), memory: peakOf(cmd.ProcessState)}, nil
}

func (f *fixture) nextID() string {
	f.tasks++
	return fmt.Sprintf("task-%d", f.tasks)
}

func (f *fixture) floor(ctx context.Context, id string) (cost, error) {
	return f.time(ctx, nil, f.path("floor.sh"), f.path("repo"), id)
}

func (h home) store() record.Store { return record.Store(h.path(h.name)) }

// run times one of the binary's commands, from the start of the process to its exit.
func (h home) run(ctx context.Context, args ...string) (cost, error) {
	return h.time(ctx, []string{"BELAY_HOME=" + h.path(h.name)}, append([]string{h.binary}, args...)...)
}

func (h home) task(ctx context.Context, id string, flags ...string) (cost, error) {
	return h.run(ctx, append([]string{"run", "Add a file.", "--id", id, "--check", h.check}, flags...)...)
}

// eachHome measures the binaries in turn.
func (f *fixture) eachHome(measure func(home) (cost, error)) (costs []cost, err error) {
	for _, h := range f.homes {
		c, err := measure(h)
		if err != nil {
			return nil, err
		}
		costs = append(costs, c)
	}
	return costs, nil
}

// lapsTimeout is when timeInTurn takes no further lap.
const lapsTimeout = time.Minute

// timeInTurn times a task of the floor and of each binary, with warm services, and returns
// their medians in that order. A binary's memory is its service's peak.
func (f *fixture) timeInTurn(ctx context.Context, most int) ([]cost, error) {
	if _, err := f.eachHome(func(h home) (cost, error) { return h.run(ctx, "env") }); err != nil {
		return nil, err
	}
	var laps [][]cost
	var last time.Duration
	for began := time.Now(); len(laps) <= most && time.Since(began)+last < lapsTimeout; {
		start := time.Now()
		// A new base each time, or Belay would reuse the last baseline.
		_, errBase := f.time(ctx, nil, "sh", "-c", "echo lap >>laps.txt && git add laps.txt && git commit -qm Lap")
		floor, errFloor := f.floor(ctx, f.nextID())
		tasks, errTasks := f.eachHome(func(h home) (cost, error) { return h.task(ctx, f.nextID()) })
		if err := errors.Join(errBase, errFloor, errTasks); err != nil {
			return nil, err
		}
		laps, last = append(laps, append([]cost{floor}, tasks...)), time.Since(start)
	}
	costs := medians(laps[min(1, len(laps)-1):]) // The first fills caches, and counts only if it is alone.
	for i, h := range f.homes {
		costs[1+i].memory = h.service().peak
	}
	return costs, nil
}
