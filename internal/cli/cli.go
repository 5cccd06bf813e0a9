// Package cli is Belay's command line. Each command is a constructor and a run
// function; view renders, and exit.go maps every outcome to an exit code.
package cli

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/service"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/starter"
)

// Streams are the standard streams of a command.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app is what all commands share.
type app struct {
	Streams
	env      proc.Env
	temporal service.EmbeddedServer
	// connect gives a command its client, for as long as use runs.
	connect func(cfg config.Config, use func(*starter.Client) error) error
	// out carries results, and progress carries all else.
	out, progress *view.Printer
	// json asks for one JSON document on Out, and emitted says that it is there.
	json, emitted bool
	// parsed is set once the command line has parsed.
	parsed bool
	// lent is set while a person's editor or shell has the terminal.
	lent atomic.Bool
	// signals gets those of the process, and nil once the terminal is back.
	signals chan os.Signal
}

// Main runs one command and returns its exit code. Only serve and worker use temporal.
func Main(args, env []string, streams Streams, temporal service.EmbeddedServer) int {
	a := &app{Streams: streams, env: env, temporal: temporal, out: view.New(streams.Out, env), progress: view.New(streams.Err, env)}
	a.connect = a.connectService
	ctx, stop := a.untilSignalled()
	defer stop()
	return a.execute(ctx, args)
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := newRoot(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(ctx, cmd, err)
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "belay",
		Short: "Hand over a coding task and get back a verified branch",
		Long: `Belay carries a coding task through your git repository: research, plan and
work, each validated by a separate agent, then a review. It runs your checks
itself, never touches your checkout, and delivers the branch belay/ID.`,
		Example: `  belay demo
  belay run "Fix the rounding in total()"`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document on stdout and nothing else")

	group(root, "Tasks", newRun(a), newWait(a), newStatus(a), newLogs(a), newPlan(a), newDiff(a), newReport(a))
	group(root, "Any change", newVerify(a))
	group(root, "Steering", newInbox(a), newDecide(a), newTell(a), newPause(a), newOpen(a), newResume(a), newCancel(a))
	group(root, "Following up", newAmend(a), newRetry(a), newLand(a), newWatch(a))
	group(root, "Knowledge", newKB(a))
	group(root, "Other agents", newMCP(a))
	group(root, "Service", newWeb(a), newUI(a), newEnv(a), newServe(a), newWorker(a), newStop(a), newAutostart(a), newGC(a))
	group(root, "Set-up", newDemo(a), newInit(a), newSchema(a), newDoctor(a), newDrill(a), newEval(a), newVersion(a))
	// Cobra's own commands are added early, to give them examples.
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  belay help decide"
	addCompletion(root)
	a.completeFlags(root)
	return root
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// report prints a command's result: the document with --json, else by show.
func report[T any](a *app, document T, show func(T)) error {
	if !a.json {
		show(document)
	}
	return a.emit(document)
}

// emit prints the JSON document, if one was asked for.
func (a *app) emit(document any) error {
	if !a.json {
		return nil
	}
	a.emitted = true
	return newEncoder(a.out.ForJSON(a.Out), "").Encode(document)
}

func newEncoder(w io.Writer, prefix string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent(prefix, "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}
