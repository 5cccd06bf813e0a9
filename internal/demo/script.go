package demo

import (
	"net/http"

	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/task"
)

// A scene is the tool calls of one agent run, in order.
type scene []scripted.Tool

// script holds the scenes that each role has yet to play.
type script map[task.Role][]scene

func newScript() script {
	return script{
		task.Researcher: {{
			read("price.sh"),
			bash("sh test.sh"),
			submit("price.sh prints the cents with %d, which drops a leading zero.", "Run the test and read the script",
				"`price.sh:3` formats the cents with `%d`, so 5 cents print as `.5`. `test.sh` covers this, and two of its three tests fail."),
		}},
		task.ResearchValidator: {{read("price.sh"), approve("price.sh:3 is the cause, as the research says.")}},
		task.Planner: {{
			submit("Pad the cents in price.sh.", "Change the format string",
				"1. price.sh: print the cents with two digits.\n2. `sh test.sh` passes; it already covers the bug."),
		}},
		task.PlanValidator: {{approve("One step fixes the cause, and existing tests show it.")}},
		task.Worker: {
			{edit(`$%d.%d`, `$%d.0%d`), finish("Added the missing zero before the cents.", "Put a zero in the format")},
			{
				edit(`$%d.0%d`, `$%d.%02d`),
				bash("sh test.sh"),
				finish("A fixed zero broke $19.99, so the cents are now padded to two digits.", "Pad with %02d"),
			},
		},
		task.WorkValidator: {{approve("The diff is the plan's one step, and nothing else.")}},
		task.Reviewer:      {{bash("sh price.sh 1005"), approve("1005 cents now print as $10.05.")}},
	}
}

func (s script) reply(call scripted.Call) scripted.Reply {
	scenes := s[call.Role]
	if len(scenes) == 0 || call.Turn >= len(scenes[0]) {
		return scripted.Reply{Status: http.StatusBadRequest, Text: "the demo's script has no more lines for the " + call.Role.Label()}
	}
	if call.Turn == len(scenes[0])-1 {
		s[call.Role] = scenes[1:]
	}
	return scripted.Reply{Tools: scenes[0][call.Turn : call.Turn+1]}
}

func read(path string) scripted.Tool { return scripted.Use("read", map[string]string{"path": path}) }

func bash(command string) scripted.Tool {
	return scripted.Use("bash", map[string]string{"command": command})
}

func edit(from, to string) scripted.Tool {
	return scripted.Use("edit", map[string]string{"path": "price.sh", "old_string": from, "new_string": to})
}

func submit(summary, approach, body string) scripted.Tool {
	return scripted.Use("submit", task.Submission{Status: task.Submitted, Summary: summary, Approach: approach, Body: body})
}

func finish(summary, approach string) scripted.Tool {
	return scripted.Use("submit", task.Submission{
		Status: task.Submitted, Summary: summary, Approach: approach,
		CommitMessage: "Print cents with two digits\n\nAmounts with fewer than ten cents lost their leading zero.",
	})
}

func approve(summary string) scripted.Tool {
	return scripted.Use("submit", task.Verdict{Verdict: task.Approved, Summary: summary})
}
