package cli

import (
	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

func newInit(a *app) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a commented belay.yaml with the checks that Belay detects",
		Example: "  belay init",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			made, err := starter.Init(cmd.Context(), dir, a.env)
			if err != nil {
				return err
			}
			return report(a, made, func(made starter.Initial) {
				var lines []string
				for _, c := range made.Checks {
					lines = append(lines, "Check: "+c.Run)
				}
				if lines == nil {
					lines = []string{"No checks were found in what is committed. Add yours there."}
				}
				a.out.Heading("Wrote "+made.Path, lines...)
			})
		},
	}
	cmd.Flags().StringVar(&dir, "repo", ".", "write it in the repository at `DIR`")
	return cmd
}
