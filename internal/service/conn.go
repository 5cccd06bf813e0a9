package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/service/webui"
)

// Conn is a connection to the Temporal server that a home uses.
type Conn struct {
	Client    client.Client
	Namespace string
	// Server is what records call that namespace.
	Server record.Server
	// Queue is this home's own task queue. It is stable across restarts.
	Queue string
	// Identity is this home's name as a worker. Workers must use it, for a new
	// service finds the activities of its predecessor by it.
	Identity string
	// SearchAttributes says whether Belay's are registered. Setting one that is
	// not makes a workflow stall.
	SearchAttributes bool
	Embedded         bool
	// StartedService says that no service ran until this connection started one.
	StartedService bool

	address     string
	namespaceID string
	temporal    EmbeddedServer // only the service's own connection has it
	endpoints   endpoints
	page        webui.Page
	cleanup     cleanup
}

// Close disconnects, and lets an idle background service exit in time. It may
// be called more than once.
func (c *Conn) Close() { c.cleanup.run() }

func (c *Conn) describe(p *status) {
	c.Queue, c.Identity = "belay-"+p.Home.ID, "belay@"+p.Home.ID
	c.SearchAttributes, c.Embedded, c.endpoints, c.page = p.Attributes, p.Embedded, p.Home.Endpoints, p.Home.Page
}

// An outside server gets little time, so that a wrong address fails quickly. The
// embedded one is known to be there, though it may be busy or frozen for a while.
const (
	dialTimeout   = 5 * time.Second
	embeddedTries = 12
)

func (c *Conn) dialOutside(ctx context.Context, t target, logs slog.Handler) error {
	err := c.dial(ctx, t.ClientConfigProfile, logs)
	c.Server = record.Server{Name: t.name(), ID: c.namespaceID}
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return configErrorf("the Temporal server at %s has no namespace %q; create it or set temporal.namespace", t.Address, t.Namespace)
	}
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w; check temporal.address and Temporal's own configuration "+
			"(TEMPORAL_* variables, temporal.toml), or unset them to use the embedded server", t.name(), err)
	}
	return nil
}

func (c *Conn) dialEmbedded(ctx context.Context, e endpoints, logs slog.Handler) (err error) {
	c.Server = record.Server{Name: target{}.name()}
	for range embeddedTries {
		err = c.dial(ctx, e.profile(), logs)
		_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
		if !late && !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot reach the embedded Temporal at %s: %w; run `belay stop` and try again", e.Frontend, err)
	}
	return nil
}

// dial connects, and proves that the credentials open the namespace.
func (c *Conn) dial(ctx context.Context, profile envconfig.ClientConfigProfile, logs slog.Handler) error {
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return &ConfigError{err}
	}
	options.Logger = log.NewStructuredLogger(slog.New(logs))
	options.Identity = c.Identity
	if strings.HasPrefix(profile.APIKey, tokenPrefix) { // Compressing for loopback only costs time.
		options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c.Client, err = client.DialContext(ctx, options)
	if err != nil {
		return err
	}
	c.address, c.Namespace = profile.Address, profile.Namespace
	c.cleanup.add(c.Client.Close)
	described, err := c.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace})
	c.namespaceID = described.GetNamespaceInfo().GetId()
	return err
}

// cleanup is a stack of deferred calls that outlives a function.
type cleanup struct {
	once  sync.Once
	calls []func()
}

func (c *cleanup) add(call func()) { c.calls = append(c.calls, call) }

func (c *cleanup) run() {
	c.once.Do(func() {
		for _, call := range slices.Backward(c.calls) {
			call()
		}
	})
}

// Queries over Belay's workflows.
const (
	ownQuery  = "WorkflowId STARTS_WITH 'belay/'"
	openQuery = ownQuery + " AND ExecutionStatus = 'Running'"
)

const queryTimeout = 15 * time.Second

// searchAttributes names Belay's search attributes, which are all keywords.
func searchAttributes() []string {
	return []string{"BelayRepository", "BelayProject", "BelayState", "BelayStage"}
}

// workingQuery finds the workflows that can move without a person. A task that is
// queued waits for its project, which can move if it can.
func (c *Conn) workingQuery() string {
	if !c.SearchAttributes {
		return openQuery
	}
	return openQuery + " AND (BelayState IS NULL OR BelayState NOT IN ('waiting', 'paused', 'queued'))"
}

// matches reports whether a workflow matches the query.
func (c *Conn) matches(ctx context.Context, query string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	found, err := c.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	return found.GetCount() > 0, err
}

// registerAttributes returns nil once the search attributes can be used. It
// tries them before it adds them, since a server that forbids adding may have
// them from its operator.
func (c *Conn) registerAttributes(ctx context.Context) error {
	probe := strings.Join(searchAttributes(), " = 'probe' AND ") + " = 'probe'"
	if _, err := c.matches(ctx, probe); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*queryTimeout)
	defer cancel()
	for _, name := range searchAttributes() {
		_, err := c.Client.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
			Namespace:        c.Namespace,
			SearchAttributes: map[string]enums.IndexedValueType{name: enums.INDEXED_VALUE_TYPE_KEYWORD},
		})
		if _, exists := errors.AsType[*serviceerror.AlreadyExists](err); err != nil && !exists {
			return err
		}
	}
	// The server's caches take some seconds to learn of them.
	return poll(ctx, queryTimeout, func() (bool, error) {
		_, err := c.matches(ctx, probe)
		return err == nil, nil
	})
}
