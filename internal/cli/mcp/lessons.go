package mcp

import "context"

type lessonsArgs struct {
	Words string `json:"words" jsonschema:"Words, paths or an error message."`
	Repo  string `json:"repo,omitempty" jsonschema:"The repository's folder. Default: the one in which this server was started."`
	paging
}

func (s *Server) searchLessons(ctx context.Context, args lessonsArgs) (object, error) {
	dir, err := s.repoDir(args.Repo)
	if err != nil {
		return nil, err
	}
	lessons, broken, err := s.SearchLessons(ctx, dir, args.Words)
	page := args.list("lessons", len(lessons), func(i int) any { return short(lessons[i], maxResult) })
	if len(broken) > 0 {
		page["broken"] = broken[:min(len(broken), defaultItems)]
	}
	return page, err
}
