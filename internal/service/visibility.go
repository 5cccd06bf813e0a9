package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
)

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
