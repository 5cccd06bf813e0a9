package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/belay/belay/internal/forge"
)

// These ask for what REST does not tell. GraphQL has no conditional requests, so each costs quota.
const (
	actorFields = `{ __typename login ... on User { databaseId } ... on Bot { databaseId } }`

	viewerQuery = `query { viewer { login databaseId } }`

	commentsQuery = `query($ids: [ID!]!) { nodes(ids: $ids) {
		id ... on Minimizable { isMinimized } ... on Comment { editor ` + actorFields + ` } } }`

	threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
		repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
			pageInfo { hasNextPage endCursor } nodes { isResolved comments(first: 1) { nodes { id } } } } } } }`

	editsQuery = `query($owner: String!, $name: String!, $number: Int!) {
		repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt userContentEdits(first: 100) {
			pageInfo { hasNextPage } nodes { editedAt editor ` + actorFields + ` } } } } }`
)

type pageInfo struct {
	HasNextPage bool
	EndCursor   string
}

// actor is zero for an account that has been deleted.
type actor struct {
	Type       string `json:"__typename"`
	Login      string
	DatabaseID int64
}

// user names a bot as REST does.
func (a actor) user() forge.User {
	login, bot := strings.CutSuffix(a.Login, "[bot]")
	if bot || a.Type == "Bot" {
		return forge.User{Login: login + "[bot]", ID: a.DatabaseID, Bot: true}
	}
	return forge.User{Login: login, ID: a.DatabaseID}
}

// query gives GraphQL's errors the statuses that REST would. What is not found is only null in data.
func (h *hub) query(ctx context.Context, query string, variables map[string]any, data any) error {
	// The address is beside /api/v3/ on GitHub Enterprise Server, and otherwise at the root.
	request, err := h.rest.NewRequest(http.MethodPost, "../graphql", map[string]any{"query": query, "variables": variables})
	if err != nil {
		return failure(err)
	}
	var answer struct {
		Data   json.RawMessage
		Errors []struct {
			Type, Message string
			Extensions    struct{ Code string }
		}
	}
	response, err := h.rest.Do(ctx, request, &answer)
	if err != nil {
		return failure(err)
	}
	for _, e := range answer.Errors {
		refusal := &forge.Error{Status: http.StatusBadGateway, Err: fmt.Errorf("GraphQL: %s", e.Message)}
		switch {
		case e.Type == "NOT_FOUND":
			continue
		case strings.HasPrefix(e.Type, "RATE_LIMIT"):
			refusal.Status, refusal.RetryAt = http.StatusTooManyRequests, resetOf(response.Rate)
		case e.Type == "FORBIDDEN" || e.Type == "INSUFFICIENT_SCOPES":
			refusal.Status = http.StatusForbidden
		case e.Type == "" && e.Extensions.Code != "": // the query does not fit this server's schema
			refusal.Status = http.StatusNotFound
		}
		return refusal
	}
	if answer.Data == nil {
		return nil
	}
	return failure(json.Unmarshal(answer.Data, data))
}
