package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/agent/login"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// TryAgents adds what Run would say of the agents with live.
func (r *Report) TryAgents(ctx context.Context, dir string, env proc.Env) {
	var root string
	if repo, err := git.Open(ctx, dir, env); err == nil {
		root = repo.Root()
	}
	cfg, err := config.Load(env, root)
	if err != nil {
		r.Add("agents", "", err)
		return
	}
	r.agents(ctx, cfg, env, true)
}

// agents looks at every agent that is defined or that a task may come to use, all at
// once, since each may take a while to answer.
func (r *Report) agents(ctx context.Context, cfg config.Config, env proc.Env, live bool) {
	d := preflight.Draft{Request: preflight.Request{Env: env}}
	if err := d.ChooseAgents(ctx, cfg); err != nil {
		r.Add("agents", "", err)
	}
	if len(d.Notices) > 0 {
		r.Add("detection", strings.Join(d.Notices, "\n"), nil)
	}
	needed, assigned := preflight.AgentNames(d.Spec), preflight.AssignedAgents(d.Spec)
	names := slices.AppendSeq(slices.Clone(needed), maps.Keys(cfg.Agents))
	slices.Sort(names)
	names = slices.Compact(names)

	checks := make([]agentCheck, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		checks[i] = agentCheck{name: name, needed: slices.Contains(needed, name), assigned: slices.Contains(assigned, name)}
		all.Go(func() { checks[i].run(ctx, cfg, env, live) })
	}
	all.Wait()
	for _, c := range checks {
		*r = append(*r, c.found...)
	}
	if line := suggestReviewer(ctx, cfg, env, d.Spec.Agents, checks); line != "" {
		r.Add("suggestion", line, nil)
	}
}

// agentCheck is the look at one agent.
type agentCheck struct {
	name             task.AgentName
	needed, assigned bool

	found Report
	// works means that it has a login or a key, and that nothing has shown it to fail.
	works bool
}

// run grades by what keeps a task from running: an agent that it needs must be
// ready, if only as a fallback, and one that has a role must be logged in too.
func (c *agentCheck) run(ctx context.Context, cfg config.Config, env proc.Env, live bool) {
	failure := map[bool]Health{true: Broken, false: Degraded}
	definition, err := cfg.Agent(c.name)
	if err == nil {
		_, err = kinds.New(definition, env)
	}
	if err != nil {
		c.found.grade("agent "+string(c.name), failure[c.needed], err.Error())
		return
	}
	c.found.grade("agent "+string(c.name), Healthy, kinds.Describe(definition, env))
	status, health := kinds.Login(ctx, definition, forge.WithoutTokens(env, config.TokenVariables(cfg.Forges), definition.APIKeyEnv)), failure[c.assigned]
	switch status.State {
	case login.Accepted, login.LoggedIn:
		health, c.works = Healthy, true
	case login.Unknown:
		health = Degraded
	default:
		if _, defined := cfg.Agents[c.name]; !defined && c.assigned {
			status.Detail += "; or choose another agent under agents in " + cfg.Home.File()
		}
	}
	if status.State != "" {
		c.found.grade("login "+string(c.name), health, status.String())
	}
	if live {
		result := tryLive(ctx, cfg, env, c.name, definition, failure[c.assigned])
		c.found, c.works = append(c.found, result), result.Health == Healthy
	}
}

// suggestReviewer gives the line that has another vendor's model review, if the worker
// and the reviewer share a vendor and another is at hand.
func suggestReviewer(ctx context.Context, cfg config.Config, env proc.Env, roles task.RoleAgents, checked []agentCheck) string {
	vendorOf := func(name task.AgentName) string {
		definition, _ := cfg.Agent(name) // one that is missing has no vendor
		return kinds.Vendor(definition)
	}
	shared := vendorOf(roles[task.Worker])
	if shared == "" || shared != vendorOf(roles[task.Reviewer]) {
		return ""
	}
	// A line in config.yaml would not override a reviewer that belay.yaml or a variable names.
	own, err := config.Load(env.Without("BELAY_ROLES_REVIEWER"), "")
	if err != nil || own.Roles[task.Reviewer] != cfg.Roles[task.Reviewer] {
		return ""
	}
	other := firstAtHand(ctx, cfg, env, checked, func(name task.AgentName) bool { return vendorOf(name) != "" && vendorOf(name) != shared })
	if other == "" {
		return ""
	}
	edit := fmt.Sprintf("add this line to %s:\nroles: {reviewer: %s}", cfg.Home.File(), other)
	if len(own.Roles) > 0 {
		edit = fmt.Sprintf("set this under roles in %s:\nreviewer: %s", cfg.Home.File(), other)
	}
	return fmt.Sprintf("the worker and the reviewer are both %s's models; to have %s's review, %s", shared, vendorOf(other), edit)
}

// firstAtHand returns a wanted agent that has a login or a key. The user's own come first.
func firstAtHand(ctx context.Context, cfg config.Config, env proc.Env, checked []agentCheck, wanted func(task.AgentName) bool) task.AgentName {
	others := slices.DeleteFunc(kinds.Candidates(env, cfg.Agents), func(c kinds.Candidate) bool { return !wanted(c.Name) })
	for _, c := range checked {
		if c.works && wanted(c.name) {
			return c.name
		}
		others = slices.DeleteFunc(others, func(other kinds.Candidate) bool { return other.Name == c.name })
	}
	kinds.AskLogins(ctx, env, others)
	for _, c := range others {
		if c.Status.State == login.LoggedIn {
			return c.Name
		}
	}
	return ""
}
