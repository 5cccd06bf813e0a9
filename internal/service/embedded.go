package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.uber.org/zap"

	"github.com/belay/belay/internal/record/format"
	"github.com/belay/belay/internal/service/webui"
	"github.com/belay/belay/internal/sys/proc"
)

// EmbeddedNamespace is the embedded server's only namespace.
const EmbeddedNamespace = "default"

// EmbeddedServer is all that needs the code of Temporal's server. Package server implements
// it and only the main package links that, which keeps other test binaries small.
type EmbeddedServer interface {
	// Start starts a server with its Web UI, and returns the function that stops them.
	Start(ctx context.Context, c EmbeddedConfig) (stop func(), err error)
	// WorkflowTaskToken rebuilds the token of a workflow's pending task, for any server.
	WorkflowTaskToken(namespaceID string, state *workflowservice.DescribeWorkflowExecutionResponse, scheduledEventID int64) ([]byte, error)
}

// EmbeddedConfig describes an embedded server. The caller makes sure that no other
// server uses the database, which Temporal would not notice.
type EmbeddedConfig struct {
	Database string     // the SQLite file, created when it is missing
	Backups  string     // the folder for its copy before an upgrade
	Keywords []string   // the search attributes of a new database
	Site     webui.Site // with the token that callers of the frontend present as their API key

	// Each port is open from the moment at which it is picked, so no other process can take it.
	Frontend, History, Matching, UI net.Listener

	Log *zap.Logger
}

func (s *instance) startTemporal(ctx context.Context) error {
	if !s.want.embedded() {
		if err := s.dir.saveHome(s.state.Home); err != nil {
			return err
		}
		s.cleanup.add(s.conn.Close)
		err := s.conn.dialOutside(ctx, s.want, s.log.sdk())
		s.state.NamespaceID = s.conn.Server.ID
		return err
	}
	c, err := s.configureEmbedded(ctx)
	if err != nil {
		return err
	}
	stop, err := s.Temporal.Start(ctx, c)
	if err != nil {
		return err
	}
	s.cleanup.add(stop)
	s.cleanup.add(s.conn.Close)
	// Temporal turns calls away for a moment after it has started.
	return poll(ctx, startTimeout, func() (bool, error) {
		err := s.conn.dialEmbedded(ctx, s.state.Home.Endpoints, s.log.sdk())
		if _, early := errors.AsType[*serviceerror.Unavailable](err); early {
			return false, nil
		}
		return true, err
	})
}

// configureEmbedded opens free ports, and keeps those of the last endpoints where it can.
// Endpoints that have moved get a new token, since whoever has their old port may have
// been sent the old one.
func (s *instance) configureEmbedded(ctx context.Context) (c EmbeddedConfig, err error) {
	last := s.state.Home.Endpoints
	var open []net.Listener
	for _, port := range []uint16{last.Frontend.Port(), last.UI.Port(), 0, 0} {
		listener, err := s.openPort(ctx, port)
		if err != nil {
			return c, err
		}
		open = append(open, listener)
	}
	e := endpoints{Frontend: ListenAddress(open[0]), UI: ListenAddress(open[1]), Token: last.Token}
	if e != last || e.Token == "" {
		e.Token = fmt.Sprintf("%s%d-%s", tokenPrefix, e.Frontend.Port(), rand.Text())
	}
	s.state.Home.Endpoints = e
	return EmbeddedConfig{
		Database: s.dir.path(databaseFile), Backups: format.Backups(s.State), Keywords: searchAttributes(), Site: e.site(),
		Frontend: open[0], UI: open[1], History: open[2], Matching: open[3], Log: s.log.file,
	}, s.dir.saveHome(s.state.Home)
}

// openPort opens the wanted port, or any other if that is taken or zero.
func (s *instance) openPort(ctx context.Context, wanted uint16) (net.Listener, error) {
	listener, err := listen(ctx, wanted)
	if err != nil {
		listener, err = listen(ctx, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("find a free loopback port: %w", err)
	}
	s.cleanup.add(func() { _ = listener.Close() }) // a server that has stopped has closed its own
	return listener, nil
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func listen(ctx context.Context, port uint16) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp4", netip.AddrPortFrom(loopback, port).String())
}

// ListenAddress is where a TCP listener listens.
func ListenAddress(listener net.Listener) netip.AddrPort {
	return netip.MustParseAddrPort(listener.Addr().String())
}

// endpoints are the addresses and the token of an embedded server.
type endpoints struct {
	Frontend netip.AddrPort `json:"frontend"`
	UI       netip.AddrPort `json:"ui"`
	Token    string         `json:"token"`
}

// The variables that lead the Temporal CLI to a server.
const (
	addressVariable   = "TEMPORAL_ADDRESS"
	namespaceVariable = "TEMPORAL_NAMESPACE"
	keyVariable       = "TEMPORAL_API_KEY"
	tlsVariable       = "TEMPORAL_TLS"
)

// A token reads belay-local-PORT-SECRET, so that exported variables are known
// for what they are even after their service has moved or gone.
const tokenPrefix = "belay-local-"

func (e endpoints) variables() []string {
	return []string{
		addressVariable + "=" + e.Frontend.String(),
		namespaceVariable + "=" + EmbeddedNamespace,
		keyVariable + "=" + e.Token,
		tlsVariable + "=false",
	}
}

// withoutEndpointVariables removes what endpoints.variables added to env, and reports whether
// the address was still theirs.
func withoutEndpointVariables(env proc.Env) (rest proc.Env, local bool) {
	token, ours := strings.CutPrefix(env.Get(keyVariable), tokenPrefix)
	if !ours {
		return env, false
	}
	env = env.Without(keyVariable)
	if env.Get(tlsVariable) == "false" {
		env = env.Without(tlsVariable)
	}
	if env.Get(namespaceVariable) == EmbeddedNamespace {
		env = env.Without(namespaceVariable)
	}
	port, _, _ := strings.Cut(token, "-")
	if env.Get(addressVariable) != net.JoinHostPort(loopback.String(), port) {
		return env, false
	}
	return env.Without(addressVariable), true
}

func (e endpoints) profile() envconfig.ClientConfigProfile {
	return envconfig.ClientConfigProfile{
		Address:   e.Frontend.String(),
		Namespace: EmbeddedNamespace,
		APIKey:    e.Token,
		TLS:       &envconfig.ClientConfigTLS{Disabled: true},
	}
}

func (e endpoints) site() webui.Site {
	return webui.Site{Address: e.UI, Namespace: EmbeddedNamespace, Token: e.Token}
}
