package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/proc"
)

// A service that the system starts at login is a background one, which no command has launched.

// errNotNeeded ends such a service before it has begun.
var errNotNeeded = errors.New("no service is needed")

// LoginEnv returns what such a service needs of the environment, which holds no secret. It
// refuses an outside server that cannot be reached without one.
func LoginEnv(o Options) (proc.Env, error) {
	want, err := resolveTarget(o)
	if err != nil {
		return nil, err
	}
	// The session has its own of these. A proxy's address may have a password.
	env := serviceEnv(o.Env).Without("PATH", "TMPDIR", "USER", "LOGNAME", "LANG", "TZ")
	env = slices.DeleteFunc(env, func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@")
	})
	own, _ := withoutEndpointVariables(o.Env)
	for name, value := range map[string]string{
		addressVariable: own.Get(addressVariable), namespaceVariable: own.Get(namespaceVariable),
		"TEMPORAL_PROFILE": own.Get("TEMPORAL_PROFILE"), "TEMPORAL_CONFIG_FILE": absolute(own.Get("TEMPORAL_CONFIG_FILE")),
	} {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	o.Env = env
	if got, err := resolveTarget(o); err != nil || got.digest() != want.digest() {
		return nil, configErrorf("a service that starts at login would not reach %s as this shell does, since it gets no TEMPORAL_* "+
			"variable that may be secret; move those settings to %s", want.name(), profilesFile(env))
	}
	return env, nil
}

// awaitNeed fails with errNotNeeded if every task and watcher has ended. It gives the network, which may
// come up after the login, some minutes to reach an outside server.
func (l launcher) awaitNeed(ctx context.Context) error {
	const tries, pause = 30, 10 * time.Second
	statuses, err := record.Store(l.State).Unfinished()
	watches, _ := record.Store(l.State).ActiveWatches() // what cannot be read cannot be watched either
	if err == nil && len(statuses) == 0 && len(watches) == 0 {
		return errNotNeeded
	}
	for try := 1; !l.want.embedded(); try++ {
		var probe Conn
		err := probe.dialOutside(ctx, l.want, slog.DiscardHandler)
		probe.Close()
		if _, hopeless := errors.AsType[*ConfigError](err); err == nil || hopeless || try == tries || !sleep(ctx, pause) {
			return err
		}
	}
	return nil
}
