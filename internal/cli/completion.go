package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/tools/drill"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/question"
	"github.com/belay/belay/starter"
)

var completionExamples = map[string]string{
	"bash":       "  source <(belay completion bash)",
	"zsh":        `  belay completion zsh > "${fpath[1]}/_belay"`,
	"fish":       "  belay completion fish > ~/.config/fish/completions/belay.fish",
	"powershell": "  belay completion powershell | Out-String | Invoke-Expression",
}

func addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(noFiles)
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Short, cmd.Example = "Print the script that completes commands, ids and names in a shell", completionExamples["bash"]
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // or an unknown shell would be no error
	for _, script := range cmd.Commands() {
		script.Example = completionExamples[script.Name()]
	}
}

// Completion reads only files. It never starts the service, which would resume tasks
// and so spend money at the press of a key. What it cannot read, it does not offer.

const noFiles = cobra.ShellCompDirectiveNoFileComp

// completeFlags completes the value of every flag by the placeholder in its usage.
func (a *app) completeFlags(cmd *cobra.Command) {
	byPlaceholder := map[string]cobra.CompletionFunc{
		"FILE":   cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		"DIR":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"REF":    a.completeRefs,
		"NAME":   a.completeAgents,
		"GATES":  completeList(task.Gates),
		"FAULTS": completeList(drill.Names),
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(flag); byPlaceholder[placeholder] != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, byPlaceholder[placeholder]) // a command's own function stands
		}
	})
	for _, sub := range cmd.Commands() {
		a.completeFlags(sub)
	}
}

// completions collects the words that go on from what was typed.
type completions struct {
	typed string
	words []cobra.Completion
}

// add leaves out a word that a shell would take for more than that.
func (o *completions) add(word, description string) {
	if strings.HasPrefix(word, o.typed) && shell.Word(word) == word {
		o.words = append(o.words, cobra.CompletionWithDesc(word, task.Clip(display.Safe(task.OneLine(description)), 70)))
	}
}

// records is a client that cannot reach the service, or nil without a home.
func (a *app) records() *starter.Client {
	home, err := config.FindHome(a.env)
	if err != nil {
		return nil
	}
	return starter.New(starter.Options{StateDir: home.State})
}

func unended(s starter.Status) bool { return !s.State.Ended() }

// completeTasks completes a first argument with the ids of the tasks that fit.
func (a *app) completeTasks(fits func(starter.Status) bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		o := completions{typed: typed}
		if client := a.records(); client != nil && len(args) == 0 {
			statuses, _ := client.Store().Summaries()
			for _, s := range statuses {
				if fits(s) {
					o.add(string(s.ID), string(s.State)+": "+s.Title)
				}
			}
		}
		return o.words, noFiles
	}
}

// completeDecision completes a task that asks, and then the answers to its question.
func (a *app) completeDecision(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	client := a.records()
	if client == nil || len(args) > 1 {
		return nil, noFiles
	}
	if len(args) == 0 {
		return a.completeTasks(func(s starter.Status) bool {
			if unended(s) {
				s, _ = client.Recorded(s.ID)
			}
			w, _ := client.Store().Watch(s.ID)
			return s.Question != nil || w.Question != nil || s.IsProject && unended(s) // for --all
		})(cmd, args, typed)
	}
	o := completions{typed: typed}
	if status, _ := client.Recorded(starter.ID(args[0])); status.Question != nil {
		for _, choice := range question.Choices(status) {
			o.add(string(choice.Action), choice.Effect)
		}
		return o.words, noFiles
	}
	if w, _ := client.Store().Watch(starter.ID(args[0])); w.Question != nil {
		for _, action := range w.Question.Options {
			o.add(string(action), "")
		}
		return o.words, noFiles
	}
	// The task may be another machine's.
	for _, action := range append(task.GatePlan.Options(), task.Extend) {
		o.add(string(action), "")
	}
	return o.words, noFiles
}

func (a *app) completeAgents(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	o := completions{typed: typed}
	cfg, _ := config.Load(a.env, "")
	for _, name := range cfg.AgentNames() {
		o.add(string(name), strings.TrimSpace(string(cfg.Agents[name].Kind)+" "+cfg.Agents[name].Model))
	}
	return o.words, noFiles
}

func completePipelines(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	o := completions{typed: typed}
	for _, name := range task.PipelineNames() {
		o.add(string(name), preflight.PipelineSummary(name))
	}
	return o.words, noFiles
}

func (k *kb) completeLessons(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	o := completions{typed: typed}
	if len(args) == 0 && k.open(cmd.Context()) == nil {
		lessons, _, _ := k.List(cmd.Context(), k.head)
		for _, lesson := range lessons {
			o.add(string(lesson.ID), lesson.Title)
		}
	}
	return o.words, noFiles
}

// completeList completes the last of some words that commas separate.
func completeList[T ~string](words func() []T) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		o, earlier := completions{typed: typed}, typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range words() {
			if !slices.Contains(strings.Split(earlier, ","), string(word)) {
				o.add(earlier+string(word), "")
			}
		}
		return o.words, noFiles
	}
}
