package mcp

import (
	"context"
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestARepeatedArgumentCountsOnlyAsItWasChecked(t *testing.T) {
	var got paging
	pages := newTool("pages", sdk.ToolAnnotations{}, "", func(_ context.Context, p paging) (object, error) {
		got = p
		return p.list("items", 2, func(i int) any { return []string{"a", "b"}[i] }), nil
	})
	_, err := pages.call(t.Context(), json.RawMessage(`{"offset": -5, "offset": null, "limit": 8000000}`))
	if want := (paging{Limit: 8000000}); err != nil || got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}
