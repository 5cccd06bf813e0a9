package githubmock_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/belay/belay/internal/forge/github/githubmock"
)

const descriptionVariable = "BELAY_TEST_GITHUB_OPENAPI"

// newServer holds each exchange with the REST API to GitHub's description, if that is installed.
func newServer(t *testing.T) *githubmock.Server {
	server := githubmock.New(t)
	if os.Getenv(descriptionVariable) != "" {
		d := mustDescription(t)
		server.Observe(func(e githubmock.Exchange) {
			if err := d.validate(e); err != nil {
				t.Errorf("%s %s: %d: %.600v", e.Request.Method, e.Request.URL, e.Status, err.Error())
			}
		})
	}
	return server
}

func mustDescription(t *testing.T) *description {
	if os.Getenv(descriptionVariable) == "" && os.Getenv("BELAY_TEST_ALL") != "1" {
		t.Skip("set " + descriptionVariable + " to the api.github.com.json of npm's @octokit/openapi")
	}
	d, err := loadDescription()
	if err != nil {
		t.Fatalf("%s: %v", descriptionVariable, err)
	}
	return d
}

// TestDescription shows that the validation in all other tests would find a fault.
func TestDescription(t *testing.T) {
	d := mustDescription(t)
	const annotations = "/api/v3/repos/a/b/check-runs/1/annotations"
	for name, c := range map[string]struct {
		method, target, request string
		status                  int
		answer                  string
		valid                   bool
	}{
		"a valid one":          {"GET", annotations + "?page=1", "", 200, "[]", true},
		"a missing field":      {"GET", annotations, "", 200, "[{}]", false},
		"another success":      {"GET", annotations, "", 201, "[]", false},
		"a wrong parameter":    {"GET", annotations + "?page=first", "", 200, "[]", false},
		"an unknown parameter": {"GET", annotations + "?limit=1", "", 200, "[]", false},
		"an unknown path":      {"GET", annotations + "/1", "", 200, "[]", false},
		"an unknown method":    {"PUT", annotations, "", 200, "[]", false},
		"a wrong request":      {"POST", "/api/v3/repos/a/b/issues/1/comments", `{"text": "a"}`, 404, "{}", false},
	} {
		header := http.Header{"Content-Type": {"application/json"}}
		req := httptest.NewRequest(c.method, c.target, nil)
		req.Header = header
		err := d.validate(githubmock.Exchange{Request: req, RequestBody: []byte(c.request), Status: c.status, Header: header, Body: []byte(c.answer)})
		if (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// description resolves a path when it is first used, since the whole would take many seconds.
type description struct {
	Paths      map[string]json.RawMessage
	Components map[string]map[string]json.RawMessage

	mu     sync.Mutex
	loaded map[string]*openapi3.T
}

var loadDescription = sync.OnceValues(func() (*description, error) {
	content, err := os.ReadFile(os.Getenv(descriptionVariable))
	if err != nil {
		return nil, err
	}
	d := &description{loaded: map[string]*openapi3.T{}}
	return d, json.Unmarshal(content, d)
})

var reference = regexp.MustCompile(`"#/components/([^/"]+)/([^"]+)"`)

// load returns a description of one path, with the components that it refers to.
func (d *description) load(path string) (*openapi3.T, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if doc := d.loaded[path]; doc != nil {
		return doc, nil
	}
	used := map[string]map[string]json.RawMessage{}
	for queue := []json.RawMessage{d.Paths[path]}; len(queue) > 0; queue = queue[1:] {
		for _, m := range reference.FindAllStringSubmatch(string(queue[0]), -1) {
			kind, name := m[1], m[2]
			if used[kind] == nil {
				used[kind] = map[string]json.RawMessage{}
			}
			if used[kind][name] == nil {
				used[kind][name] = d.Components[kind][name]
				queue = append(queue, used[kind][name])
			}
		}
	}
	content, err := json.Marshal(map[string]any{"openapi": "3.0.3", "paths": map[string]any{path: d.Paths[path]}, "components": used})
	if err != nil {
		return nil, err
	}
	d.loaded[path], err = openapi3.NewLoader().LoadFromData(content)
	return d.loaded[path], err
}

// match returns the path with the fewest parameters that fits. A last ref or basehead may have slashes.
func (d *description) match(path string) (best string, parameters map[string]string) {
paths:
	for template := range d.Paths {
		want := strings.Split(template, "/")
		got := strings.Split(path, "/")
		if last := want[len(want)-1]; last == "{ref}" || last == "{basehead}" {
			got = strings.SplitN(path, "/", len(want))
		}
		// {base}...{head} is an older name for {basehead}.
		if len(got) != len(want) || strings.Contains(template, "}...{") {
			continue
		}
		values := map[string]string{}
		for i, part := range want {
			if strings.HasPrefix(part, "{") {
				values[strings.Trim(part, "{}")] = got[i]
			} else if part != got[i] {
				continue paths
			}
		}
		if best == "" || len(values) < len(parameters) || len(values) == len(parameters) && len(template) > len(best) {
			best, parameters = template, values
		}
	}
	return best, parameters
}

func (d *description) validate(e githubmock.Exchange) error {
	path, isREST := strings.CutPrefix(e.Request.URL.Path, "/api/v3")
	if !isREST {
		return nil
	}
	template, parameters := d.match(path)
	if template == "" {
		return errors.New("GitHub has no such path")
	}
	doc, err := d.load(template)
	if err != nil {
		return err
	}
	item := doc.Paths.Value(template)
	operation := item.GetOperation(e.Request.Method)
	if operation == nil {
		return fmt.Errorf("%s has no such method", template)
	}
	for name := range e.Request.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("%s has no parameter %s", template, name)
		}
	}
	ctx := context.Background()
	req := e.Request.Clone(ctx)
	req.Body = io.NopCloser(bytes.NewReader(e.RequestBody))
	// Few operations list the refusals that all can give.
	options := &openapi3filter.Options{SkipSettingDefaults: true, IncludeResponseStatus: e.Status < http.StatusBadRequest}
	input := &openapi3filter.RequestValidationInput{
		Request: req, PathParams: parameters, Options: options,
		Route: &routers.Route{Spec: doc, Path: template, PathItem: item, Method: req.Method, Operation: operation},
	}
	if err := openapi3filter.ValidateRequest(ctx, input); err != nil {
		return err
	}
	return openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: e.Status, Header: e.Header, Body: io.NopCloser(bytes.NewReader(e.Body)), Options: options,
	})
}
