package githubmock

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/forge"
)

// maxNodes is the most that GraphQL gives of a connection, or by their ids.
const maxNodes = 100

// graphQL does not parse a query. It knows each of the driver's by a word.
func (s *Server) graphQL(w http.ResponseWriter, req *http.Request) {
	var in struct {
		Query     string
		Variables struct {
			IDs                []string
			Owner, Name, After string
			Number             int
		}
	}
	if json.NewDecoder(req.Body).Decode(&in) != nil {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON")
		return
	}
	v := in.Variables
	var i *issue
	if r := s.repos[key(forge.Repo(v.Owner+"/"+v.Name))]; r != nil {
		i = r.issue(v.Number)
	}
	var data object
	switch asks := func(word string) bool { return strings.Contains(in.Query, word) }; {
	case asks("viewer"):
		data = object{"viewer": object{"login": s.caller(req).login, "databaseId": s.caller(req).id}}
	case asks("isMinimized") && len(v.IDs) <= maxNodes:
		data = object{"nodes": s.commentNodes(v.IDs)}
	case asks("reviewThreads") && i != nil && i.pull != nil:
		data = object{"repository": object{"pullRequest": object{"reviewThreads": threads(i.pull, v.After)}}}
	case asks("userContentEdits") && i != nil && i.pull == nil:
		data = object{"repository": object{"issue": edits(i)}}
	default:
		write(w, http.StatusOK, object{"data": nil, "errors": []object{{"type": "NOT_FOUND", "message": "Could not resolve to a node"}}})
		return
	}
	write(w, http.StatusOK, object{"data": data})
}

func actor(a *account) object {
	switch {
	case a == nil:
		return nil
	case a.isBot():
		return object{"__typename": "Bot", "login": strings.TrimSuffix(a.login, "[bot]"), "databaseId": a.id}
	default:
		return object{"__typename": "User", "login": a.login, "databaseId": a.id}
	}
}

func (s *Server) commentNodes(ids []string) []object {
	nodes := make([]object, len(ids))
	for n, id := range ids {
		if c := s.comments[id]; c != nil {
			nodes[n] = object{"id": id, "isMinimized": c.hidden, "editor": actor(c.editor)}
		}
	}
	return nodes
}

func connection(nodes []object, after string) object {
	start, _ := strconv.Atoi(after)
	end := min(start+maxNodes, len(nodes))
	return object{"nodes": nodes[min(start, end):end], "pageInfo": object{"hasNextPage": end < len(nodes), "endCursor": strconv.Itoa(end)}}
}

func threads(p *pull, after string) object {
	nodes := []object{}
	for _, c := range p.lines {
		if c.first == nil {
			nodes = append(nodes, object{"isResolved": c.resolved, "comments": object{"nodes": []object{{"id": c.node()}}}})
		}
	}
	return connection(nodes, after)
}

func edits(i *issue) object {
	nodes := []object{}
	for _, e := range slices.Backward(i.edits) {
		nodes = append(nodes, object{"editedAt": e.at, "editor": actor(e.actor)})
	}
	o := object{"lastEditedAt": nil, "userContentEdits": connection(nodes, "")}
	if len(nodes) > 0 {
		o["lastEditedAt"] = nodes[0]["editedAt"]
	}
	return o
}
