//go:build acceptance

package tests

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/tools/eval"
)

// probingAgent fails if it can read the fix or the other arm's work, or lacks a copied
// file, a submodule or the history. Alone it makes the change, and in the pipeline
// it says that none is needed.
const probingAgent = `set -e
for place in "$WORK/repo" "$WORK/second" "$BELAY_HOME"; do
	if grep -rs quince "$place"; then exit 1; fi
done
if git -C "$WORK/repo" cat-file -e one; then exit 1; fi
grep -q local settings.env
grep -q pinned lib/version
git log --oneline | grep -q 'Compare each value'
case $BELAY_TASK-$BELAY_ROLE in
alone-worker) echo QUINCE | tr A-Z a-z >one.value && echo '{"status":"done","summary":"Done."}' ;;
*-researcher | *-planner | *-worker) echo '{"status":"done","summary":"Done.","body":"It is right as it is.","approach":"plain"}' ;;
*-librarian) echo '{"lessons":[]}' ;;
*) echo '{"verdict":"approve","summary":"Sound."}' ;;
esac >"$BELAY_RESULT"
`

func TestEvalHidesTheFixes(t *testing.T) { inEachSandbox(t, evalWithProbingAgent) }

func evalWithProbingAgent(t *testing.T, u *user, _ string) {
	writeFile(t, filepath.Join(u.dir, "agent.sh"), probingAgent)
	u.shell(`echo "agents: {default: {kind: command, command: [sh, $WORK/agent.sh]}}" >home/config.yaml
		git init -q lib && echo pinned >lib/version && git -C lib add . && git -C lib commit -qm Pin
		git -C repo -c protocol.file.allow=always submodule -q add ../lib
		cd repo && echo 'setup: grep -q pinned lib/version' >>belay.yaml
		sh "$TESTDATA/fixes.sh" one=quince && git worktree add -q ../second
		echo local >settings.env && echo 'copy: [settings.env]' >>belay.yaml`)

	report, out := u.eval()

	if report.Alone.Solved != 1 || report.Pipeline.Solved+report.Pipeline.FalseDone != 0 || !strings.Contains(out, "asked a person") {
		t.Errorf("want the lone agent to solve it and the pipeline, which changes nothing, to ask:\n%s", out)
	}
}

func TestEvalWithClaudeCode(t *testing.T) {
	program := agenttest.Program(t, "BELAY_TEST_CLAUDE")
	model := agenttest.Serve(t, competent(agenttest.ClaudeTools, agenttest.ClaudeTools.Exec("echo quince > one.value")))
	u := newUser(t, agenttest.ClaudeVariables(model.URL)...)
	u.configure(agents{task.DefaultAgent: {Kind: "claude", Command: []string{program}}})
	u.shell(`cd repo && sh "$TESTDATA/fixes.sh" one=quince`)

	report, out := u.eval()

	if report.Alone.Solved != 1 || report.Pipeline.Solved != 1 {
		t.Errorf("want both arms to solve it:\n%s", out)
	}
	if alone := report.Alone.Spent; alone.USD <= 0 || alone.Tokens == 0 || report.Pipeline.Spent.Tokens <= alone.Tokens {
		t.Errorf("one run spent %s, and seven %s", alone, report.Pipeline.Spent)
	}
}

func (u *user) eval() (report eval.Report, out string) {
	u.t.Helper()
	out, _ = u.shell(`belay eval --repo repo --json`)
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		u.t.Fatal(err)
	}
	return report, out
}
