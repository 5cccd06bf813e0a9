package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/record/format"
	"github.com/belay/belay/internal/service"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

// settings are the user's, for a home whose format this Belay can read.
func (a *app) settings() (config.Config, error) {
	cfg, err := config.Load(a.env, "")
	if err == nil {
		_, err = format.Current.Check(cfg.Home.State)
	}
	return cfg, usage(err)
}

// serviceOptions describe the service of the user's home.
func (a *app) serviceOptions() (service.Options, error) {
	cfg, err := a.settings()
	return a.serviceOf(cfg), err
}

func (a *app) serviceOf(cfg config.Config) service.Options {
	return service.Options{
		State:     cfg.Home.State,
		Address:   cfg.Temporal.Address,
		Namespace: cfg.Temporal.Namespace,
		Env:       a.env,
		Version:   version(),
	}
}

// openService connects to the service of the user's home, and starts it if need be.
func (a *app) openService(ctx context.Context) (*service.Conn, error) {
	opts, err := a.serviceOptions()
	if err != nil {
		return nil, err
	}
	conn, err := service.Connect(ctx, opts)
	if err == nil && conn.StartedService {
		a.mentionResumed(opts.State)
	}
	return conn, err
}

// withClient calls use with a client of the user's home.
func (a *app) withClient(use func(*starter.Client) error) error {
	cfg, err := a.settings()
	if err != nil {
		return err
	}
	return a.connect(cfg, use)
}

// connectService calls use with a client that starts the service when it needs it.
func (a *app) connectService(cfg config.Config, use func(*starter.Client) error) error {
	opts := a.serviceOf(cfg)
	locator := service.NewLocator(opts)
	defer locator.Close()
	dial := dialer(opts, func() { a.mentionResumed(opts.State) })
	client := starter.New(starter.Options{StateDir: opts.State, Dial: dial, Locator: locator, OtherMachines: cfg.Remote != ""})
	defer client.Close()
	return use(client)
}

// dialer reaches a home's service, and calls started if it had to start it.
func dialer(opts service.Options, started func()) starter.Dialer {
	connect := service.Connect
	return func(ctx context.Context) (starter.Connection, error) {
		conn, err := connect(ctx, opts)
		if err != nil {
			return starter.Connection{}, err
		}
		connect = service.Reconnect
		if conn.StartedService {
			started()
		}
		return connectionOf(conn, conn.Close), nil
	}
}

func connectionOf(conn *service.Conn, release func()) starter.Connection {
	return starter.Connection{
		Client: conn.Client, Server: conn.Server, Queue: conn.Queue, Searchable: conn.SearchAttributes, Embedded: conn.Embedded, Close: release,
	}
}

// caller is this process, for the calls that run git.
func (a *app) caller() starter.Caller { return starter.Caller{Dir: ".", Env: a.env} }

// mentionResumed says that starting the service has set tasks to work, since
// even a command that only looks may thereby spend money.
func (a *app) mentionResumed(state string) {
	statuses, _ := record.Store(state).Unfinished() // the command will meet the error itself
	active := slices.DeleteFunc(statuses, func(s starter.Status) bool { return s.State != task.Queued && s.State != task.Running })
	if len(active) > 0 {
		a.progress.Line(fmt.Sprintf("Started the service, which resumes %s. To stop it again: belay stop", task.Count(len(active), "unfinished task")))
	}
	if watches, _ := record.Store(state).ActiveWatches(); len(watches) > 0 {
		a.progress.Line(fmt.Sprintf("Started the service, which watches %s. To stop it again: belay stop", task.Count(len(watches), "pull request")))
	}
}

// mentionOtherServers says which tasks of a list could not be asked.
func (a *app) mentionOtherServers(statuses []starter.Status) {
	ids := map[string][]starter.ID{}
	for _, s := range statuses {
		if s.OtherServer != "" {
			ids[s.OtherServer] = append(ids[s.OtherServer], s.ID)
		}
	}
	for _, server := range slices.Sorted(maps.Keys(ids)) {
		a.progress.Line(fmt.Sprintf("On %s, to which the settings do not lead, and so shown as last recorded: %s", server, task.JoinIDs(ids[server], ", ")))
	}
}
