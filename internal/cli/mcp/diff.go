package mcp

import (
	"context"
	"strings"

	"github.com/belay/belay/starter"
)

type diffArgs struct {
	ID   starter.ID `json:"id" jsonschema:"The task's id."`
	Stat bool       `json:"stat,omitempty" jsonschema:"Only list the files that changed, and by how many lines."`
	paging
}

func (s *Server) diff(ctx context.Context, client *starter.Client, args diffArgs) (object, error) {
	if args.Stat {
		return s.diffStat(ctx, client, args)
	}
	patch := args.window()
	change, err := client.Diff(ctx, args.ID, s.caller(), patch)
	return joined(change, patch.page("diff")), err
}

// diffStat gives each page the lines for its files, and the last one the sum.
func (s *Server) diffStat(ctx context.Context, client *starter.Client, args diffArgs) (object, error) {
	var text strings.Builder
	change, size, err := client.DiffStat(ctx, args.ID, s.caller(), &text, 0)
	page := args.list("files", len(size.Files), func(i int) any { return size.Files[i] })
	lines := strings.SplitAfter(text.String(), "\n")
	if next, ok := page[nextOffset].(int); ok {
		lines = lines[:min(next, len(lines))]
	}
	page["stat"], page["diff"] = size.Stat, strings.Join(lines[min(args.Offset, len(lines)):], "")
	return joined(change, page), err
}
