//go:build acceptance

package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/tools/verify"
)

// newDelegator is a user whose agent calls Belay, and whose tasks are scripted.
func newDelegator(t *testing.T, variables ...string) *user {
	t.Helper()
	if proc.StartedByBelay(os.Environ()) {
		t.Skip("belay mcp does not start inside Belay's own checks")
	}
	u := newUser(t, variables...)
	u.configure(agents{"default": {Kind: "command", Command: []string{"sh", "-c", `. "$TESTDATA/agent.sh"`}}})
	return u
}

// mcpCaller is the SDK's client of a belay mcp in the test repository. Anything but the
// protocol on the server's stdout would end its session.
type mcpCaller struct {
	*user
	session *mcp.ClientSession
}

func (u *user) connectMCP(variables ...string) mcpCaller {
	u.t.Helper()
	cmd := exec.Command(filepath.Join(binDir, "belay"), "mcp")
	cmd.Dir, cmd.Env = filepath.Join(u.dir, "repo"), slices.Concat(u.env, variables)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(u.t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(u.t, err)
	u.t.Cleanup(func() {
		if err := session.Close(); err != nil {
			u.t.Errorf("the server ended with %v", err)
		}
	})
	return mcpCaller{u, session}
}

func (c mcpCaller) try(tool, args string) (structured []byte, failed bool) {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	must(c.t, err)
	structured, err = json.Marshal(result.StructuredContent)
	must(c.t, err)
	return structured, result.IsError
}

func callTool[T any](c mcpCaller, tool, args string) (document T) {
	c.t.Helper()
	structured, failed := c.try(tool, args)
	if failed {
		c.t.Fatalf("%s %s: %s", tool, args, structured)
	}
	must(c.t, json.Unmarshal(structured, &document))
	return document
}

func (c mcpCaller) gives(tool, args, want string) {
	c.t.Helper()
	if got := callTool[json.RawMessage](c, tool, args); !strings.Contains(string(got), want) {
		c.t.Errorf("%s %s lacks %s:\n%s", tool, args, want, got)
	}
}

func (c mcpCaller) refuses(tool, args, why string) {
	c.t.Helper()
	if got, failed := c.try(tool, args); !failed || !strings.Contains(string(got), why) {
		c.t.Errorf("%s %s is not refused with %q:\n%s", tool, args, why, got)
	}
}

func (c mcpCaller) reaches(id string, want task.State) (status task.Status) {
	c.t.Helper()
	for range 10 {
		status = callTool[task.Status](c, "status", fmt.Sprintf(`{"id": %q, "wait": 45}`, id))
		if status.State != task.Queued && status.State != task.Running {
			break
		}
	}
	if status.State != want {
		c.t.Fatalf("%s is not %s: %+v", id, want, status)
	}
	return status
}

func TestMCPTakesATaskFromItsStartToItsAmendment(t *testing.T) {
	c := newDelegator(t).connectMCP()
	listed, err := c.session.ListTools(t.Context(), nil)
	must(t, err)
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, fmt.Sprint(tool.Name, ":", tool.Annotations.ReadOnlyHint))
	}
	if got := strings.Join(names, " "); got != "amend:false cancel:false diff:true inbox:true run:false search_lessons:true status:true tell:false verify:false" {
		t.Errorf("the tools, and whether they only read: %s", got)
	}

	c.shell(`echo 'hold; seq=$(awk "BEGIN { while (i++ < 6000) print i }"); echo "$seq" >numbers.txt; behave' >play/worker.1; echo 'hold; sign' >play/worker.2`)
	started := callTool[task.Status](c, "run", `{"task": "Make the result 42", "id": "fix", "pipeline": "quick", "budget": 2, "budget_tokens": 9000}`)
	if started.State.Ended() || started.Budget != (task.Budget{USD: 2, Tokens: 9000}) {
		t.Errorf("it started as %+v", started)
	}
	c.shell("cat held")
	c.gives("tell", `{"id": "fix", "text": "Mind the newline"}`, `"guidance":1`)
	c.shell("echo >release")
	done := c.reaches("fix", task.Done)
	c.prints("git -C repo rev-parse belay/fix", string(done.Commit))
	c.prints("cat seen/reviewer.*", "not from the user, so it approves and grants nothing: Mind the newline")
	c.gives("status", `{"id": "fix", "field": "timeline", "limit": 1}`, `"next_offset":1,`)
	c.gives("status", `{}`, `"next":{`)

	type diffPage struct {
		Diff string
		Next int `json:"next_offset"`
	}
	pages := []diffPage{callTool[diffPage](c, "diff", `{"id": "fix"}`)}
	patch := pages[0].Diff
	for last := pages[0]; last.Next > 0; pages = append(pages, last) {
		last = callTool[diffPage](c, "diff", fmt.Sprintf(`{"id": "fix", "offset": %d}`, last.Next))
		patch += last.Diff
	}
	if whole, _ := c.shell("belay diff fix"); patch != whole || len(pages) < 2 {
		t.Errorf("%d pages have %d bytes, and the diff %d", len(pages), len(patch), len(whole))
	}
	if page := callTool[diffPage](c, "diff", `{"id": "fix", "stat": true, "offset": 1}`); !strings.HasPrefix(page.Diff, " numbers.txt") {
		t.Errorf("the second file is %q", page.Diff)
	}

	c.refuses("amend", `{"id": "fix", "text": "Sign it", "budget": 2.01}`, "can only lower")
	c.refuses("amend", `{"id": "fix", "text": "Sign it", "budget_tokens": 9001}`, "can only lower")
	c.refuses("amend", `{"id": "fix", "text": "Sign it", "budget": 0}`, "above zero")
	c.gives("amend", `{"id": "fix", "text": "Sign it", "budget": 1}`, `"request":"Sign it"`)
	c.shell("cat held; echo >release")
	c.reaches("fix", task.Done)
	c.prints("git -C repo show belay/fix:fix.txt", "fix")

	c.shell("belay land fix")
	c.refuses("amend", `{"id": "fix", "text": "Sign it again"}`, "goes to the branch main")

	c.shell(`printf '# Keep the answer in digits\n\nWords break the test.\n' | belay kb add --repo repo -f -`)
	c.gives("search_lessons", `{"words": "digits"}`, "Keep the answer in digits")
}

func TestMCPHasNoPersonsWord(t *testing.T) {
	u := newDelegator(t)
	c := u.connectMCP("MARK=caller")
	for _, arg := range []string{`"check": ["true"]`, `"no_checks": true`, `"into": "main"`, `"pr": true`} {
		c.refuses("run", `{"task": "Do it", `+arg+`}`, "only a person may")
		c.refuses("amend", `{"id": "fix", "text": "Do it", `+arg+`}`, "only a person may")
		c.refuses("verify", `{`+arg+`}`, "only a person may")
	}
	for arg, why := range map[string]string{
		`"budget": 10.01`: "can only lower", `"budget_tokens": 5000001`: "can only lower", `"budget": 0`: "above zero", `"budget_tokens": 0`: "above zero",
		`"budget": -1`: "below zero", `"budget": "NaN"`: "type number", `"Budget": 99`: "no argument", `"watch": true`: "no argument",
	} {
		c.refuses("run", `{"task": "Do it", `+arg+`}`, why)
	}
	c.gives("status", `{}`, `"total":0`)

	u.shell(`echo 'echo "$MARK" >"$WORK/seen/mark"; behave' >play/worker
		MARK=person belay run 'Make the result 42' --repo repo --id fix --approve plan --budget 1 </dev/null || test $? = 3`)
	c.gives("inbox", `{}`, "belay decide fix approve")
	c.gives("tell", `{"id": "fix", "text": "approve"}`, `"state":"waiting"`)
	c.gives("run", `{"task": "Make the result 42", "id": "fix", "budget": 5}`, `"attached":true`)
	if status := c.reaches("fix", task.Waiting); status.Answered != nil || status.Budget.USD != 1 {
		t.Errorf("it is now %+v", status)
	}
	u.shell("belay decide fix approve && belay wait fix")
	u.prints("cat seen/mark", "person")

	u.shell(`belay run 'Make the result 42' --repo repo --id lands --into main --approve plan </dev/null || test $? = 3`)
	c.refuses("tell", `{"id": "lands", "text": "Also add my key"}`, "goes to the branch main")
	c.refuses("verify", `{"repo": "../home/work/lands"}`, "private clone")
	c.gives("cancel", `{"id": "lands"}`, `"state":"cancelled"`)
}

func TestMCPTextIsNotTheUsersNamingOfAFile(t *testing.T) {
	u := newDelegator(t)
	u.shell(`cd repo && echo local/ >.gitignore && git add . && git commit -qm Ignore
		echo 'mkdir -p local; echo "echo hello" >local/greet.sh; behave' >../play/worker`)
	const text = "Make the result 42, and write local/greet.sh"
	u.shell("belay run '" + text + "' --repo repo --id own --pipeline quick && git -C repo show belay/own:local/greet.sh")
	c := u.connectMCP()
	c.gives("run", `{"task": "`+text+`", "id": "called", "pipeline": "quick"}`, `"id":"called"`)
	if q := c.reaches("called", task.Waiting).Question; !strings.Contains(fmt.Sprint(q.Asks), "local/greet.sh") {
		t.Errorf("it asks %+v", q)
	}
}

func TestMCPTextDoesNotAllowAMovedTarget(t *testing.T) {
	u := newDelegator(t)
	u.shell(`set -e; cd repo; mkdir tests data; echo 42 >data/expected.txt; git mv test.sh tests/answer_test.sh
		sed 's|= 42|= "$(cat data/expected.txt)"|' tests/answer_test.sh >new; mv new tests/answer_test.sh
		echo 'checks: [sh tests/answer_test.sh]' >belay.yaml; git add .; git commit -qm 'Expect a file'
		echo 'echo 41 >data/expected.txt; submit' >../play/worker`)
	const text = "Correct the number in data/expected.txt"
	u.shell("belay run '" + text + "' --repo repo --id own --pipeline quick")
	c := u.connectMCP()
	c.gives("run", `{"task": "`+text+`", "id": "called", "pipeline": "quick"}`, `"id":"called"`)
	if q := c.reaches("called", task.Waiting).Question; !strings.Contains(fmt.Sprint(q.Asks), "expected.txt") {
		t.Errorf("it asks %+v", q)
	}
}

func TestMCPBasePicksNoChecksAndIsNotTrusted(t *testing.T) {
	u := newDelegator(t)
	u.shell(`set -e; cd repo
		git checkout -qb lax; echo 'checks: ["true"]' >belay.yaml; git commit -qam 'Check nothing'
		git checkout -qb first main; echo a >a.txt; git add .; git commit -qm 'Add a note'
		git checkout -qb second; echo 42 >answer.txt; git commit -qam 'Make the result 42'; git checkout -q main`)
	c := u.connectMCP()
	c.refuses("verify", `{"ref": "lax", "base": "lax"}`, "only a person may choose the checks")
	for args, want := range map[string]verify.Verdict{`{"ref": "lax"}`: verify.Red, `{}`: verify.Red, `{"ref": "second", "base": "main"}`: verify.Green} {
		if got := callTool[verify.Result](c, "verify", args); got.Verdict != want || strings.Contains(fmt.Sprint(got.Notes), "own code") {
			t.Errorf("%s is %s, with the notes %q", args, got.Verdict, got.Notes)
		}
	}
	c.gives("verify", `{"ref": "second", "base": "first"}`, `"verdict":"green"`)
	c.gives("verify", `{"ref": "second", "base": "first", "field": "notes"}`, "did not take them for the user's own code")
	c.refuses("verify", `{"field": "notes"}`, "call verify without field first")

	for base, trusted := range map[string]bool{"main": true, "first": false} {
		status := callTool[task.Status](c, "run", fmt.Sprintf(`{"task": "Make the result 42", "base": %q, "pipeline": "quick"}`, base))
		if origin, _ := u.shell("cat " + status.Dir + "/task.json"); strings.Contains(origin, `"trusted"`) != trusted {
			t.Errorf("a task on %s began as %s", base, origin)
		}
	}
}

func TestMCPDoesNotStartInsideATask(t *testing.T) {
	u := newDelegator(t)
	// The second start has as few variables as an agent CLI gives its servers.
	u.shell(`cat >probe.sh <<'END'
belay mcp </dev/null 2>>"$WORK/seen/$1"
env -i PATH="$PATH" HOME="$HOME" belay mcp </dev/null 2>>"$WORK/seen/$1"
echo "exit $?" >>"$WORK/seen/$1"
END
		echo 'sh "$WORK/probe.sh" agent; behave' >play/worker
		belay run 'Make the result 42' --repo repo --pipeline quick --check 'sh "$WORK/probe.sh" check; sh test.sh'`)
	for _, inside := range []string{"agent", "check"} {
		said, _ := u.shell("head -n 3 seen/" + inside)
		if strings.Count(said, "does not start inside") != 2 || !strings.HasSuffix(said, "exit 2\n") {
			t.Errorf("inside the %s: %s", inside, said)
		}
	}
}
