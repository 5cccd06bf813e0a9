package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// ChooseAgents names the agent of each role and of each of the pipeline's reviewers,
// and those to which they could be promoted or fall back.
func (d *Draft) ChooseAgents(ctx context.Context, cfg config.Config) error {
	flag, detect := task.AgentName(d.Request.Agent), d.Detector(ctx, cfg)
	roles, errRoles := cfg.RoleAgents(flag, detect)
	reviewers, errReviewers := cfg.ExtraReviewers(flag, detect)
	d.Spec.Agents, d.Spec.Pipeline.Reviewers = roles, reviewers
	d.Spec.Stronger, d.Spec.Fallback = alternates(AssignedAgents(d.Spec), cfg.Agents)
	return cmp.Or(errRoles, errReviewers)
}

// Detector returns a function that finds the machine's agent at its first call, and
// gives notice of any that it passes over.
func (d *Draft) Detector(ctx context.Context, cfg config.Config) func() task.AgentName {
	return sync.OnceValue(func() task.AgentName {
		name, passedOver := kinds.Detect(ctx, d.Request.Env, cfg.Agents)
		d.Notices = append(d.Notices, passedOver...)
		return name
	})
}

// AssignAgents chooses the agents, and makes sure that all are ready to run.
func (d *Draft) AssignAgents(ctx context.Context, cfg config.Config) error {
	if err := d.ChooseAgents(ctx, cfg); err != nil {
		return err
	}
	return d.readyAgents(cfg)
}

func (d *Draft) readyAgents(cfg config.Config) (err error) {
	d.Launch, err = NewLaunch(d.Spec, cfg, d.Request.Env)
	if err != nil {
		return err
	}
	d.Spec.Notify = !d.Launch.Notify.IsZero()
	for _, name := range AgentNames(d.Spec) {
		use := ""
		if !slices.Contains(AssignedAgents(d.Spec), name) {
			use = ", as a fallback"
			if slices.Contains(slices.Collect(maps.Values(d.Spec.Stronger)), name) {
				use = ", if a role is promoted"
			}
		}
		d.Notice("Agent %s%s: %s", name, use, kinds.Describe(d.Launch.Agents[name], d.Request.Env))
	}
	_, confinement, err := cfg.Sandbox.Resolve(d.Request.Env)
	d.Notices = append(d.Notices, strings.Split(confinement, "\n")...)
	return err
}

// AssignedAgents lists the agents that a task starts with. One may be there twice.
func AssignedAgents(spec task.Spec) []task.AgentName {
	return slices.Collect(maps.Values(spec.FirstAgents()))
}

// alternates follows the stronger and fallback keys from each assigned agent.
func alternates(assigned []task.AgentName, agents map[task.AgentName]agent.Definition) (stronger, fallback map[task.AgentName]task.AgentName) {
	stronger, fallback = map[task.AgentName]task.AgentName{}, map[task.AgentName]task.AgentName{}
	for due := assigned; len(due) > 0; due = due[1:] {
		name := due[0]
		if next := agents[name].Stronger; next != "" && stronger[name] == "" {
			stronger[name], due = next, append(due, next)
		}
		if next := agents[name].Fallback; next != "" && fallback[name] == "" {
			fallback[name], due = next, append(due, next)
		}
	}
	return stronger, fallback
}

// AgentNames lists every agent that a task may come to use.
func AgentNames(spec task.Spec) []task.AgentName {
	names := slices.AppendSeq(AssignedAgents(spec), maps.Values(spec.Stronger))
	names = slices.AppendSeq(names, maps.Values(spec.Fallback))
	slices.Sort(names)
	return slices.Compact(names)
}

// NewLaunch gathers what a task needs of a shell and the configuration, and
// makes sure that its agents could run with that. If one could not, the launch has the others.
func NewLaunch(spec task.Spec, cfg config.Config, env []string) (record.Launch, error) {
	sandbox, _, err := cfg.Sandbox.Resolve(env)
	if err != nil {
		return record.Launch{}, err
	}
	launch := record.Launch{
		Sandbox:   sandbox,
		Env:       env,
		Agents:    map[task.AgentName]agent.Definition{},
		Notify:    cfg.Notify,
		Forges:    cfg.Forges,
		ConfigDir: cfg.Home.Config,
	}
	for _, name := range AgentNames(spec) {
		definition, unfit := cfg.Agent(name)
		if unfit == nil {
			launch.Agents[name] = definition
			if _, err := kinds.New(definition, env); err != nil {
				unfit = fmt.Errorf("agent %s: %w", name, err)
			}
		}
		err = cmp.Or(err, unfit)
	}
	return launch, err
}
