// Package webui serves Temporal's Web UI to the owner's browser alone.
//
// The UI's own server answers anyone, so it holds no credential. A door in
// front of it recognises the owner and adds the token to their requests.
package webui

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/temporalio/ui-server/v2/server"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/server_options"
	"go.uber.org/zap"
)

// Site is where a Web UI is found and what it shows.
type Site struct {
	Address   netip.AddrPort // the door
	Namespace string
	Token     string // the API key of Temporal's frontend
}

// Config describes a Web UI.
type Config struct {
	Site
	Frontend netip.AddrPort // Temporal
	Inner    netip.AddrPort // a free address for the UI's own server
	Log      *zap.Logger
}

// Start serves the Web UI and returns the function that stops it.
func Start(ctx context.Context, c Config) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Address.String())
	if err != nil {
		return nil, fmt.Errorf("start the Web UI: %w", err)
	}
	inner := server.NewServer(server_options.WithConfigProvider(&config.Config{
		TemporalGRPCAddress:  c.Frontend.String(),
		Host:                 c.Inner.Addr().String(),
		Port:                 int(c.Inner.Port()),
		EnableUI:             true,
		DefaultNamespace:     c.Namespace,
		CORS:                 config.CORS{CookieInsecure: true},
		DisableNewsFetch:     true,
		BatchActionsDisabled: true, // they need a Temporal service that is not run
		HideLogs:             true,
	}))
	outer := &http.Server{Handler: newDoor(c), ReadHeaderTimeout: 10 * time.Second, ErrorLog: zap.NewStdLog(c.Log)}
	stop = func() {
		_ = outer.Close()
		inner.Stop()
	}
	// Both return only once they are stopped.
	go func() { _ = inner.Start() }()
	go func() { _ = outer.Serve(listener) }()
	if err := awaitListener(ctx, c.Inner); err != nil {
		stop()
		return nil, fmt.Errorf("start the Web UI: %w", err)
	}
	return stop, nil
}

func awaitListener(ctx context.Context, address netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
		if err == nil {
			return conn.Close()
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(5 * time.Millisecond):
		}
	}
}
