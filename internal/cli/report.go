package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

func newReport(a *app) *cobra.Command {
	var page string
	cmd := &cobra.Command{
		Use:   "report [ID]",
		Short: "Show what failed, which layer recovered it, and the cost",
		Example: `  belay report
  belay report rounding --html rounding.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseBlank(cmd, "html"); err != nil {
				return err
			}
			id := starter.ID(append(args, "")[0])
			return a.withClient(func(client *starter.Client) error { return a.retrospect(cmd.Context(), client, id, page) })
		},
	}
	cmd.Flags().StringVar(&page, "html", "", "also write one page, with timelines, findings, diffs and receipts, to `FILE`")
	return cmd
}

func (a *app) retrospect(ctx context.Context, client *starter.Client, id starter.ID, page string) error {
	r, err := client.Report(ctx, id)
	if err != nil {
		return err
	}
	if page != "" {
		var html bytes.Buffer
		if err := client.WritePage(ctx, r, a.env, &html); err != nil {
			return err
		}
		if err := os.WriteFile(page, html.Bytes(), 0o600); err != nil {
			return usage(fmt.Errorf("cannot write the page: %w; check the path after --html", err))
		}
		a.progress.Line("Wrote " + page + ".")
	}
	return report(a, r, a.out.Report)
}
