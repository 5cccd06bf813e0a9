package mcp

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/tools/verify"
)

type changeArgs struct {
	Ref  string `json:"ref,omitempty" jsonschema:"The branch or commit to judge. Default: the checkout as it is, with uncommitted files."`
	Base string `json:"base,omitempty" jsonschema:"Compare with where the change left this branch or commit, which must have the default branch's checks. Default: the default branch."`
	Repo string `json:"repo,omitempty" jsonschema:"The repository's folder. Default: the one in which this server was started."`
}

type verifyArgs struct {
	changeArgs
	Field string `json:"field,omitempty" jsonschema:"Run nothing, and return this field of the last verdict on the same ref, base and repo, in pages."`
	paging
}

// verification is a verdict, and what it was asked of.
type verification struct {
	of     changeArgs
	result verify.Result
}

func (s *Server) verify(ctx context.Context, args verifyArgs) (object, error) {
	if args.Field != "" {
		last := s.verified.Load()
		if last == nil || last.of != args.changeArgs {
			return nil, errors.New("field reads the last verdict, and that is not on this ref, base and repo; call verify without field first")
		}
		return read(last.result, args.Field, args.paging)
	}
	s.verified.Store(nil) // A run that fails must not leave an older verdict to be read.
	dir, err := s.repoDir(args.Repo)
	if err != nil {
		return nil, err
	}
	result, err := verify.Run(ctx, verify.Request{Dir: dir, Env: s.Env, Ref: args.Ref, Base: args.Base, Delegated: true})
	if err != nil {
		return nil, err
	}
	s.verified.Store(&verification{args.changeArgs, result})
	return short(result, maxResult), nil
}
