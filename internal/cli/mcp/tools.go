package mcp

import sdk "github.com/modelcontextprotocol/go-sdk/mcp"

func (s *Server) tools() []tool {
	reads := func(title string) sdk.ToolAnnotations {
		return sdk.ToolAnnotations{Title: title, ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)}
	}
	// These have a model called, or the repository's code run.
	acts := func(title string) sdk.ToolAnnotations {
		return sdk.ToolAnnotations{Title: title, DestructiveHint: new(false), OpenWorldHint: new(true)}
	}
	stops := sdk.ToolAnnotations{Title: "Cancel a task", DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)}
	return []tool{
		newTool("run", acts("Delegate a task"),
			`Delegate a coding task to Belay. Its agents do it in the background, in a private clone, and deliver the branch belay/ID once the repository's checks pass and a reviewer approves. Returns at once with the task's status; follow it with status.

Use it for self-contained work that takes more than a few minutes and that tests can judge. Do small edits yourself. It spends the user's money.

The agents do not see this conversation. A good task has one goal in its first line, then how to tell that it is met, the files and exact errors that you know of, and what must not change. For example: "Round total() half to even. In shop/cart.py, total([0.125]) gives 0.13 and should give 0.12. Add a test. Leave the tax code alone."`,
			withClient(s, s.run)),
		newTool("status", reads("Read a task's status"),
			`Read a task's state, cost and latest events. A done task has result, with its summary, checks, proof and flags; a failed one has failure; a waiting one has question, which only the user can answer. Give wait instead of polling. Without id, lists the tasks, newest first. What was cut short is named in shortened: read it with field.`,
			withClient(s, s.status)),
		newTool("diff", reads("Read a task's change"),
			`Read a task's change as a patch, page by page: pass next_offset as offset. While verified is false, it is a checkpoint that has not been delivered. For a large change, start with stat.`,
			withClient(s, s.diff)),
		newTool("amend", acts("Follow up on a task"),
			`Have a done task changed, with one more verified commit on its branch. Prefer it to a new task for review comments and small additions. Say what to change, where and why. Returns at once; follow it with status. Refused for a task that lands on a branch or has a pull request.`,
			withClient(s, s.amend)),
		newTool("tell", acts("Guide a task"),
			`Give a task that has not ended a fact or a correction, which its next agent step sees. It answers no question and grants nothing: a waiting task goes on waiting for the user. Refused for a task that lands on a branch or opens a pull request.`,
			withClient(s, s.tell)),
		newTool("cancel", stops,
			`Stop a task that is no longer wanted. Its work so far stays reachable, and only the user can take it up again. To correct its course, use tell.`,
			withClient(s, s.cancel)),
		newTool("inbox", reads("Read what waits for the user"),
			`List the tasks that wait for the user, oldest first, each with its question and the commands that answer it. Show these to the user. They are a person's decisions: do not run the commands yourself.`,
			withClient(s, s.inbox)),
		newTool("verify", acts("Verify a change"),
			`Judge a change, such as your own, before you call it done. Runs the repository's checks in a sandboxed clone, and looks for weakened tests and for proof that the change does its job. It uses no model and changes nothing, and takes as long as the checks do. The verdict is green, red (see findings), or review (green, with flags that the user should read).`,
			s.verify),
		newTool("search_lessons", reads("Search the lessons"),
			`Search what earlier tasks learnt in this repository: pitfalls, failures and their fixes. Use it when you meet an unfamiliar error, or before you work in an unfamiliar part.`,
			s.searchLessons),
	}
}
