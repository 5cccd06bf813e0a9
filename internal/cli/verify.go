package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/tools/verify"
	pages "github.com/belay/belay/internal/ui/report"
)

func newVerify(a *app) *cobra.Command {
	var req verify.Request
	var page string
	cmd := &cobra.Command{
		Use:   "verify [REF]",
		Short: "Judge anyone's change by the checks, the guard and the proof, with no model",
		Long: `Runs the checks on a change, in the sandbox and in a temporary clone. It then
looks for weakened tests, and for proof that the change does its job. It needs
no agent and no service, and changes nothing in your checkout.

REF is a branch or a commit, and defaults to the checkout as it is, with its
uncommitted files. The checks are the base's, so a change cannot pick its own.

It exits 0 for green, 1 for red, 3 for green with something to read, and 2 if
there is no verdict.`,
		Example: `  belay verify
  belay verify origin/feature --html feature.html
  belay verify HEAD --base HEAD~1 --check "make test"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && args[0] == "" {
				return errors.New("verify takes one branch or commit, or none for the checkout")
			}
			if from, to, ok := strings.Cut(strings.Join(args, ""), ".."); ok {
				return fmt.Errorf("verify takes no range; run belay verify %s --base %s", cmp.Or(strings.TrimPrefix(to, "."), "HEAD"), cmp.Or(from, "HEAD"))
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, noFiles
			}
			return a.completeRefs(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseBlank(cmd, "base", "html", "repo"); err != nil {
				return err
			}
			req.Ref = cmd.Flags().Arg(0)
			return a.verify(cmd.Context(), req, page)
		},
	}
	f := cmd.Flags()
	f.StringVar(&req.Base, "base", "", "compare with where the change left `REF` (default: the default branch)")
	f.StringArrayVar(&req.Checks, "check", nil, "verify with `CMD` instead of the base's checks (repeats)")
	f.StringVar(&page, "html", "", "also write one page, with the verdict and the diff, to `FILE`")
	f.StringVar(&req.Dir, "repo", ".", "look at the repository at `DIR`")
	return cmd
}

var verdictExits = map[verify.Verdict]error{verify.Red: exitFailed, verify.Review: exitWaiting}

// verify gives every error the exit code of usage, since that of a failure would say red.
func (a *app) verify(ctx context.Context, req verify.Request, page string) error {
	const badPage = "cannot write the page: %w; check the path after --html"
	if _, err := os.Stat(filepath.Dir(page)); err != nil {
		return usage(fmt.Errorf(badPage, err))
	}
	if info, err := os.Stat(page); err == nil && info.IsDir() {
		return usage(fmt.Errorf(badPage, errors.New(page+" is a folder")))
	}
	req.Env, req.WithDiff, req.Started = a.env, page != "", a.progress.Heading
	result, err := verify.Run(ctx, req)
	if err != nil {
		return usage(err)
	}
	if page != "" {
		if err := writeTo(page, os.O_TRUNC, func(w io.Writer) error { return pages.WriteVerification(w, result) }); err != nil {
			return usage(fmt.Errorf(badPage, err))
		}
		a.progress.Line("Wrote " + page + ".")
	}
	if err := report(a, result, a.out.Verification); err != nil {
		return usage(err)
	}
	a.tellActions(result)
	return verdictExits[result.Verdict]
}

// tellActions writes annotations and the step's summary, under GitHub Actions. Its runner
// reads both streams.
func (a *app) tellActions(result verify.Result) {
	if !a.out.UnderActions() {
		return
	}
	if a.json {
		a.progress.Annotations(result)
	} else {
		a.out.Annotations(result)
	}
	if file := a.env.Get("GITHUB_STEP_SUMMARY"); file != "" {
		if err := writeTo(file, os.O_APPEND, func(w io.Writer) error { return view.StepSummary(w, result) }); err != nil {
			a.progress.Error("cannot write the step's summary: " + err.Error())
		}
	}
}

func writeTo(name string, mode int, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func (a *app) completeRefs(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	o, dir := completions{typed: typed}, "."
	if flag := cmd.Flag("repo"); flag != nil && flag.Changed {
		dir = flag.Value.String()
	}
	if repo, err := git.Open(cmd.Context(), dir, a.env); err == nil {
		names, _ := repo.RefNames(cmd.Context())
		for _, name := range names {
			o.add(name, "")
		}
	}
	return o.words, noFiles
}
