package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/knowledge"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

// kb is what the knowledge base's commands share.
type kb struct {
	*app
	dir string
	*knowledge.Base
	// head is the checkout's commit, by which lessons are judged stale.
	head task.Commit
}

func newKB(a *app) *cobra.Command {
	k := &kb{app: a}
	cmd := &cobra.Command{
		Use:   "kb",
		Short: "Read and edit what this repository's tasks have learnt",
		Long: `Lessons are Markdown files on the branch belay/knowledge. You can also edit,
review and push them with git.`,
		Example: `  belay kb list
  belay kb search generated queries`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&k.dir, "repo", ".", "use the repository at `DIR`")

	var file, why string
	add := k.command("add -f FILE", "Add a lesson of your own", "  belay kb add -f generated.md", cobra.NoArgs,
		func(ctx context.Context, _ []string) error { return k.add(ctx, file) })
	add.Flags().StringVarP(&file, "file", "f", "", "read Markdown, with the title first, from `FILE`; - is standard input")
	retire := k.command("retire ID", "Stop showing a lesson to agents", `  belay kb retire run-make-generate -m "The generator is gone"`, cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error { return k.one(k.Retire(ctx, args[0], why)) })
	retire.Flags().StringVarP(&why, "message", "m", "retired by the user", "record `TEXT` as the reason")

	show := k.command("show ID", "Show a lesson with its evidence", "  belay kb show run-make-generate", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error { return k.one(k.Get(ctx, args[0], k.head)) })
	show.ValidArgsFunction, retire.ValidArgsFunction = k.completeLessons, k.completeLessons

	cmd.AddCommand(
		k.command("list", "List all lessons", "  belay kb list", cobra.NoArgs, k.list),
		k.command("search WORDS", "Find lessons by words, paths or an error message", "  belay kb search generated queries", cobra.MinimumNArgs(1), k.search),
		show, add, retire,
	)
	return cmd
}

func (k *kb) command(use, short, example string, args cobra.PositionalArgs, run func(context.Context, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: example, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		if err := k.open(cmd.Context()); err != nil {
			return err
		}
		err := run(cmd.Context(), args)
		if errors.Is(err, knowledge.ErrBadInput) {
			return usage(err)
		}
		return err
	}}
}

// open needs no service.
func (k *kb) open(ctx context.Context) (err error) {
	k.Base, k.head, err = starter.OpenLessons(ctx, starter.Caller{Dir: k.dir, Env: k.env})
	return err
}

func (k *kb) list(ctx context.Context, _ []string) error {
	lessons, broken, err := k.List(ctx, k.head)
	if err != nil {
		return err
	}
	return k.many(lessons, broken, "No lessons yet. Tasks that meet trouble leave them, and so does: belay kb add -f FILE")
}

func (k *kb) find(ctx context.Context, text string) ([]task.Lesson, []knowledge.Broken, error) {
	return k.Search(ctx, knowledge.Query{Text: text, Signatures: lang.Signatures(text), At: k.head})
}

func (k *kb) search(ctx context.Context, words []string) error {
	lessons, broken, err := k.find(ctx, strings.Join(words, " "))
	if err != nil {
		return err
	}
	return k.many(lessons, broken, "No lesson matches.")
}

func (k *kb) add(ctx context.Context, file string) error {
	if file == "" {
		return usage(errors.New("no lesson given; write it in Markdown, with its title first, and pass it with -f FILE"))
	}
	text, err := k.readFile(file, "the lesson", task.MaxText)
	if err != nil {
		return usage(err)
	}
	lesson, err := knowledge.Parse([]byte(text))
	if err != nil {
		return usage(about(file, err))
	}
	added, err := k.Add(ctx, lesson)
	if err != nil {
		return err
	}
	if added[0].Merged {
		k.progress.Line("A lesson said the same already, so the two are now one.")
	}
	return k.one(added[0].Lesson, nil)
}

func (k *kb) one(lesson task.Lesson, err error) error {
	if err != nil {
		return err
	}
	return report(k.app, lesson, k.out.Lesson)
}

type lessonsDocument struct {
	Lessons []task.Lesson      `json:"lessons"`
	Broken  []knowledge.Broken `json:"broken,omitempty"`
}

func (k *kb) many(lessons []task.Lesson, broken []knowledge.Broken, none string) error {
	for _, b := range broken {
		k.progress.Line(fmt.Sprintf("Skipped %s on %s: %s", b.File, knowledge.Branch, b.Problem))
	}
	document := lessonsDocument{Lessons: append([]task.Lesson{}, lessons...), Broken: broken}
	return report(k.app, document, func(lessonsDocument) { k.out.Lessons(lessons, none) })
}
