package giteatest

import (
	"fmt"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
)

// RunJob plays a runner of Gitea Actions: it takes a repository's next job that runs on "test",
// writes a line to its log, and ends it with a result such as "RESULT_FAILURE".
func (s *Server) RunJob(repo forge.Repo, result, line string) {
	s.t.Helper()
	var registered struct{ Runner struct{ UUID, Token string } }
	call := func(method string, in Object, out any) {
		s.t.Helper()
		req := s.request("POST /api/actions/runner.v1.RunnerService/"+method, in)
		req.Header.Set("X-Runner-Uuid", registered.Runner.UUID)
		req.Header.Set("X-Runner-Token", registered.Runner.Token)
		s.must(send(req, out))
	}
	var invitation struct{ Token string }
	s.Call(forgetest.Owner, fmt.Sprintf("POST /repos/%s/actions/runners/registration-token", repo), nil, &invitation)
	call("Register", Object{"name": "test", "token": invitation.Token, "labels": []string{"test"}}, &registered)

	var fetched struct{ Task struct{ ID string } }
	forgetest.Eventually(s.t, "a job", func() bool {
		call("FetchTask", Object{}, &fetched)
		return fetched.Task.ID != ""
	})
	call("UpdateLog", Object{"taskId": fetched.Task.ID, "rows": []Object{{"time": time.Now(), "content": line}}, "noMore": true}, nil)
	call("UpdateTask", Object{"state": Object{"id": fetched.Task.ID, "result": result, "stoppedAt": time.Now()}}, nil)
}
