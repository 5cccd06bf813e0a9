package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/tests/dialect"
)

const (
	// tokenModule is the repository that the tasks are about. Belay depends on it, so
	// go.mod pins it and the module cache has it.
	tokenModule = "github.com/spf13/pflag"
	tokenCheck  = "go test ."
	// minCached is the shortest prefix that most of Anthropic's and OpenAI's models cache.
	minCached = 1024
)

// tokenUse is what one way of doing a task cost.
type tokenUse struct {
	calls int
	// uncached is the input that was not read from the cache, and the output.
	// sent counts the cached input too.
	uncached, sent int
}

// tokenReport holds the use of "alone" and of each pipeline.
type tokenReport map[string]tokenUse

func (r tokenReport) ratio(way string) float64 {
	return float64(r[way].uncached) / float64(r["alone"].uncached)
}

func tokens(ctx context.Context, b bench) error {
	tasks := tokenTasks
	if b.small {
		tasks = tasks[:1]
	}
	for _, t := range tasks {
		report, err := measureTokens(ctx, b, t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		for _, way := range []string{"alone", "quick", "auto", "full"} {
			if use, ok := report[way]; ok {
				b.row(t.name+", "+way, "%2d calls; %6d tokens uncached, %.2f times; %6d in all", use.calls, use.uncached, report.ratio(way), use.sent)
			}
		}
	}
	return nil
}

// measureTokens has a task done in each way, each time with an empty cache.
func measureTokens(ctx context.Context, b bench, t tokenTask) (report tokenReport, err error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	r := &tokenRun{bench: b, task: t, home: dir, report: tokenReport{}}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	defer func() {
		_, errStop := r.exec(context.WithoutCancel(ctx), b.belay, "stop")
		err = errors.Join(err, errStop)
	}()
	// Only eval has the lone agent. Its other arm is the default pipeline.
	out, err := r.withModel(ctx, "eval", "fixed", "--json")
	if err != nil {
		return nil, err
	}
	if strings.Count(strings.Join(strings.Fields(out), ""), `"verdict":"solved"`) != 2 {
		return nil, fmt.Errorf("an arm failed the held-back test:\n%s", out)
	}
	r.report["full"] = r.report["pipeline"]
	help, err := r.exec(ctx, b.belay, "run", "--help")
	if err != nil || !strings.Contains(help, "--pipeline") { // -belay may name a release with one pipeline
		return r.report, err
	}
	for _, pipeline := range []string{"quick", "auto"} {
		if _, err := r.withModel(ctx, "run", t.text, "--id", pipeline, "--pipeline", pipeline); err != nil {
			return nil, err
		}
	}
	return r.report, nil
}

// tokenRun is one task's scratch repository and home.
type tokenRun struct {
	bench
	task tokenTask
	home string
	env  []string
	// before and after are the repository's files without and with the fix.
	before, after map[string]string
	report        tokenReport
}

// prepare makes a repository whose HEAD has the fault, and whose tag "fixed" is the next commit.
func (r *tokenRun) prepare(ctx context.Context) error {
	places, err := exec.CommandContext(ctx, "sh", "-c", "go env GOCACHE && go list -m -f '{{.Dir}}' "+tokenModule).Output()
	if err != nil {
		return fmt.Errorf("find %s; run this in Belay's repository, after go mod download: %w", tokenModule, err)
	}
	cache, module, _ := strings.Cut(strings.TrimSpace(string(places)), "\n")
	r.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(r.home, "user"), "BELAY_HOME=" + filepath.Join(r.home, "belay"),
		"GOCACHE=" + cache, "CGO_ENABLED=0", "GIT_CONFIG_NOSYSTEM=1",
	}
	upstream, err := readFiles(os.DirFS(module))
	if err != nil {
		return err
	}
	before, errFault := applyEdits(upstream, r.task.fault)
	after, errFix := applyEdits(before, r.task.fix)
	if err := errors.Join(errFault, errFix); err != nil {
		return err
	}
	r.before, r.after = before, after
	fixed := maps.Clone(after)
	maps.Copy(fixed, r.task.heldBack)

	if err := r.write("user", map[string]string{".gitconfig": "[user]\nname = Bench\nemail = bench@localhost\n"}); err != nil {
		return err
	}
	for _, commit := range []struct {
		files  map[string]string
		script string
	}{
		{before, "git init -q && git add --all && git commit -qm Begin"},
		{fixed, `git add --all && git commit -qm "$0" && git tag fixed && git reset -q --hard HEAD~`},
	} {
		if err := r.write("repo", commit.files); err != nil {
			return err
		}
		if _, err := r.exec(ctx, "sh", "-c", commit.script, r.task.text); err != nil {
			return err
		}
	}
	return nil
}

// withModel runs a command of Belay's against a fresh model, and notes what each of its tasks used.
func (r *tokenRun) withModel(ctx context.Context, args ...string) (string, error) {
	developer := &scriptedDeveloper{task: r.task, before: r.before, after: r.after, edited: map[string]bool{}}
	used := tokenReport{}
	model, err := dialect.Serve(func(call scripted.Call) scripted.Reply {
		reply := developer.reply(call)
		use, sent := used[string(call.Task)], call.Usage.Prompt()+reply.Tokens()
		used[string(call.Task)] = tokenUse{use.calls + 1, use.uncached + sent - call.Usage.CacheRead, use.sent + sent}
		return reply
	})
	if err != nil {
		return "", err
	}
	defer model.Close()
	model.MinCached = minCached
	config := fmt.Sprintf("agents: {default: {kind: anthropic, model: claude-sonnet-5-5, base_url: %q}}\nsandbox: %q\nlimits: {%s}\n",
		model.URL, r.sandbox, noMutants(ctx, r.belay))
	if err := r.write("belay", map[string]string{"config.yaml": config}); err != nil {
		return "", err
	}
	out, err := r.exec(ctx, append(append([]string{r.belay}, args...), "--check", tokenCheck)...)
	if refused := model.Violations(); len(refused) > 0 {
		return "", fmt.Errorf("a provider would refuse a request: %s", refused[0])
	}
	maps.Copy(r.report, used)
	return out, err
}

func (r *tokenRun) exec(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	var diagnostics bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Join(r.home, "repo"), r.env, &diagnostics
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(argv, " "), err, &diagnostics, out)
	}
	return string(out), nil
}

func (r *tokenRun) write(folder string, files map[string]string) (err error) {
	for name, text := range files {
		path := filepath.Join(r.home, folder, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}

func readFiles(dir fs.FS) (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(dir, name)
		files[name] = string(text)
		return err
	})
}

func applyEdits(files map[string]string, edits []edit) (map[string]string, error) {
	files = maps.Clone(files)
	for _, e := range edits {
		if strings.Count(files[e.Path], e.Old) != 1 {
			return nil, fmt.Errorf("%s of %s does not have %q exactly once; fit the task to this version", e.Path, tokenModule, e.Old)
		}
		files[e.Path] = strings.Replace(files[e.Path], e.Old, e.New, 1)
	}
	return files, nil
}
