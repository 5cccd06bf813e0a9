package mcp

import (
	"context"
	"errors"

	"github.com/belay/belay/starter"
)

// caps are pointers, since a Request takes zero for the default.
type caps struct {
	Budget       *float64 `json:"budget,omitempty" jsonschema:"Spend at most this many US dollars. It can only lower the user's cap."`
	BudgetTokens *int64   `json:"budget_tokens,omitempty" jsonschema:"Use at most this many tokens. It can only lower the user's cap."`
}

func (s *Server) request(text string, c caps) (starter.Request, error) {
	req := starter.Request{Text: text, Env: s.Env, Delegated: true}
	if c.Budget != nil {
		req.BudgetUSD = *c.Budget
	}
	if c.BudgetTokens != nil {
		req.BudgetTokens = *c.BudgetTokens
	}
	if c.Budget != nil && req.BudgetUSD <= 0 || c.BudgetTokens != nil && req.BudgetTokens <= 0 {
		return req, errors.New("a budget must be above zero; leave it out for the user's cap")
	}
	return req, nil
}

type runArgs struct {
	Task     string   `json:"task" jsonschema:"What to do, complete in itself."`
	ID       string   `json:"id,omitempty" jsonschema:"A short name, in lower case with hyphens. The same id and task again start nothing, and return that task's status. Default: made from the text."`
	Repo     string   `json:"repo,omitempty" jsonschema:"The repository's folder. Default: the one in which this server was started."`
	Base     string   `json:"base,omitempty" jsonschema:"The branch or commit to start from. Default: HEAD."`
	Dirty    bool     `json:"dirty,omitempty" jsonschema:"Start from the checkout as it is. Otherwise the task does not see uncommitted files."`
	Pipeline string   `json:"pipeline,omitempty" jsonschema:"full researches and plans first; quick only works and reviews, for a small, clear change; auto chooses. Default: the user's setting."`
	Approve  []string `json:"approve,omitempty" jsonschema:"Gates at which the task also waits for the user: plan, exceptions. This approves nothing."`
	caps
}

func (s *Server) run(ctx context.Context, client *starter.Client, args runArgs) (object, error) {
	req, err := s.request(args.Task, args.caps)
	if err != nil {
		return nil, err
	}
	req.ID, req.Base, req.Dirty, req.Pipeline, req.Approve = args.ID, args.Base, args.Dirty, args.Pipeline, args.Approve
	req.Dir, err = s.repoDir(args.Repo)
	if err != nil {
		return nil, err
	}
	draft, err := starter.NewDraft(ctx, req)
	if err != nil {
		return nil, err
	}
	started, err := client.Start(ctx, draft)
	if err != nil {
		return nil, err
	}
	return s.started(ctx, client, draft.ID(), started)
}

type amendArgs struct {
	ID   starter.ID `json:"id" jsonschema:"The task's id."`
	Text string     `json:"text" jsonschema:"What to change."`
	caps
}

func (s *Server) amend(ctx context.Context, client *starter.Client, args amendArgs) (object, error) {
	req, err := s.request(args.Text, args.caps)
	if err != nil {
		return nil, err
	}
	started, err := client.Amend(ctx, args.ID, req)
	if err != nil {
		return nil, err
	}
	return s.started(ctx, client, args.ID, starter.StartResult{Notices: started.Notices})
}

// started is a task's status, with what the command would say beside it.
func (s *Server) started(ctx context.Context, client *starter.Client, id starter.ID, start starter.StartResult) (object, error) {
	status, err := client.StatusAtStart(ctx, id)
	return short(struct {
		starter.Status
		Attached bool     `json:"attached,omitempty"`
		Notices  []string `json:"notices,omitempty"`
	}{client.ConfirmLanding(ctx, status, s.Env), start.Attached, start.Notices}, maxResult), err
}

type tellArgs struct {
	ID   starter.ID `json:"id" jsonschema:"The task's id."`
	Text string     `json:"text" jsonschema:"What the agents should know."`
}

func (s *Server) tell(ctx context.Context, client *starter.Client, args tellArgs) (object, error) {
	status, err := client.TellDelegated(ctx, args.ID, args.Text, s.Env)
	return short(status, maxResult), err
}

type cancelArgs struct {
	ID starter.ID `json:"id" jsonschema:"The task's id."`
}

func (*Server) cancel(ctx context.Context, client *starter.Client, args cancelArgs) (object, error) {
	status, err := client.Cancel(ctx, args.ID)
	return short(status, maxResult), err
}
