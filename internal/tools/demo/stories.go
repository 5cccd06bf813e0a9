package demo

import (
	"fmt"

	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/task"
)

// jobs are those of a home to explore. The first lands, which makes the shop's tests green.
func jobs(shop, site string) [][]Job {
	return [][]Job{{
		{ID: ID, Repo: shop, Text: Task, Into: "main", Until: task.Done},
		{ID: "pages", Repo: site, Pipeline: "quick", Until: task.Done, Tasks: []task.Item{
			{ID: "header", Task: "Add a header for every page"},
			{ID: "menu", Task: "Add a page with the menu", After: []task.ID{"header"}},
			{ID: "hours", Task: "Add a page with the opening hours", After: []task.ID{"header"}},
			{ID: "sitemap", Task: "List the pages in a site map", After: []task.ID{"menu", "hours"}},
		}},
	}, {
		{ID: "discounts", Repo: shop, Text: "Take discount codes off the total of a receipt", Until: task.Done,
			Amendment: "Accept codes in lower case too"},
		{ID: "refunds", Repo: shop, Text: "Print a receipt for a refund", Approve: []string{"plan"}, Until: task.Waiting},
		{ID: "tax", Repo: shop, Text: "Add sales tax to receipts", Until: task.Waiting},
		{ID: "replay", Repo: shop, Text: "Check last month's payouts against the bank's format", Pipeline: "quick", Until: task.Running},
	}}
}

// stories holds each task's script.
type stories map[task.ID]script

// reply follows a task's script while that has lines, and then gives stock replies, so that
// whatever a person starts, amends or answers comes to an end.
func (s stories) reply(call scripted.Call) scripted.Reply {
	if runs := s[call.Task][call.Role]; len(runs) > 0 && call.Turn < len(runs[0]) {
		return s[call.Task].reply(call)
	}
	run := stockRun(call.Role, call.Task)
	return scripted.Reply{Tools: []scripted.Tool{run[min(call.Turn, len(run)-1)]}}
}

func stockRun(role task.Role, id task.ID) agentRun {
	const caveat = "The demo's model is scripted, and cannot read what you wrote."
	switch role {
	case task.Researcher:
		return agentRun{bash("git ls-files"), submit(caveat, "List the files", "`sh test.sh` runs the tests.")}
	case task.Planner:
		return agentRun{submit(caveat, "Leave a note", "1. Add a line to a script under `notes`.\n2. `sh test.sh` passes.")}
	case task.Worker:
		return agentRun{
			bash(fmt.Sprintf(`mkdir -p notes && echo 'echo "A real model would have done the work here."' >>notes/%s.sh`, id)),
			deliver(caveat+" It left a note in place of the work.", "Leave a note"),
		}
	case task.Coordinator, task.ProjectManager, task.Overseer:
		return agentRun{scripted.Use("submit", task.Decision{Action: task.Escalate, Reason: "Only the task's owner can settle this."})}
	case task.Librarian:
		return agentRun{scripted.Use("submit", task.LibrarianResult{Lessons: []task.NewLesson{}})}
	default:
		return agentRun{approve("It keeps to the task.")}
	}
}

func write(path, content string) scripted.Tool {
	return scripted.Use("write", map[string]string{"path": path, "content": content})
}

func deliver(summary, subject string) scripted.Tool {
	return scripted.Use("submit", task.Submission{Status: task.Submitted, Summary: summary, Approach: subject, CommitMessage: subject})
}

func newStories() stories {
	return stories{
		ID: newScript(), "discounts": discounts(), "refunds": refunds(), "tax": tax(), "replay": replay(),
		"header":  page("header", "", "<nav>Menu · Hours</nav>", "Menu"),
		"menu":    page("menu", "sh pages/header.sh\n", "<li>Rye bread</li>", "Rye bread"),
		"hours":   page("hours", "sh pages/header.sh\n", "<p>Open from 7 to 18</p>", "7 to 18"),
		"sitemap": page("sitemap", "sh pages/header.sh\n", "<pre>$(ls pages)</pre>", "hours"),
	}
}

// page adds one to the site, with its test.
func page(name, prelude, html, expected string) script {
	s := script{}
	s.add(task.Worker,
		write("pages/"+name+".sh", prelude+`echo "`+html+"\"\n"),
		write("tests/"+name+".sh", fmt.Sprintf("sh pages/%s.sh | grep -q %q\n", name, expected)),
		deliver("pages/"+name+".sh prints it, and has a test.", "Add the "+name))
	return s
}

const discountScript = `# Prints the percentage that a discount code takes off.
percent_off() {
	while read -r code percent; do
		if [ "$code" = "$1" ]; then
			echo "$percent"
			return
		fi
	done <codes.txt
	echo 0
}

# Prints an amount of cents less its discount. Usage: discounted CENTS CODE
discounted() {
	# shellcheck disable=SC2086
	percent=$(percent_off $2)
	echo $(($1 - percent / 100 * $1))
}
`

// discounts fails its own tests once, is delivered with a flag for quieting a linter, and is then amended.
func discounts() script {
	const payoutTest = `expect "payout row"`
	s := script{}
	s.add(task.Researcher,
		read("receipt.sh"),
		submit("receipt.sh formats the total, and nothing knows of codes yet.", "Read the receipt's script",
			"`receipt.sh` takes cents and calls `dollars`, which the bank's payout file shares. So the discount belongs **before** that call."))
	s.add(task.Planner, submit("Look the code up in a table, and take it off in cents.", "A table of codes",
		"1. `codes.txt`: a code and its percentage on each line.\n2. `discount.sh`: `discounted CENTS CODE`, which rounds in the shop's favour.\n"+
			"3. `receipt.sh`: take the code as a second argument.\n4. `test.sh`: two known codes.\n\n`money.sh` and `jobs/payout` stay as they are."))
	s.add(task.Worker,
		write("codes.txt", "SPRING 10\nSTAFF 25\n"),
		write("discount.sh", discountScript),
		edit("receipt.sh", "CENTS\n. ./money.sh\n", "CENTS [CODE]\n. ./money.sh\n. ./discount.sh\ncents=$(discounted \"$1\" \"$2\")\n"),
		edit("receipt.sh", `dollars "$1"`, `dollars "$cents"`),
		edit("test.sh", payoutTest, `expect "spring discount" 'Total: $18.00' receipt.sh 2000 SPRING`+"\n"+
			`expect "staff discount" 'Total: $1,500.00' receipt.sh 200000 STAFF`+"\n"+payoutTest),
		deliver("Receipts take a discount code.", "Add a table of codes"))
	s.add(task.Worker,
		edit("discount.sh", "percent / 100 * $1", "$1 * percent / 100"),
		bash("sh test.sh"),
		deliver("Receipts take a discount code from codes.txt. An unknown code takes nothing off.", "Take discount codes off receipts"))
	s.add(task.WorkValidator, approve("The diff is the plan's four steps."))
	s.add(task.Reviewer,
		bash("sh receipt.sh 2000 SPRING"),
		approve("Codes work, and the payout file is unchanged."))
	s.add(task.Librarian, scripted.Use("submit", task.LibrarianResult{Lessons: []task.NewLesson{{LessonText: task.LessonText{
		Title: "Amounts stay in whole cents until they are printed",
		Body:  "The shell has no fractions. Multiply before dividing, and call dollars() last.",
		Paths: []string{"discount.sh", "receipt.sh"},
	}}}}))

	s.add(task.Worker,
		edit("receipt.sh", `"$1" "$2")`, `"$1" "$(echo "$2" | tr '[:lower:]' '[:upper:]')")`),
		edit("test.sh", payoutTest, `expect "code in lower case" 'Total: $18.00' receipt.sh 2000 spring`+"\n"+payoutTest),
		bash("sh test.sh"),
		deliver("A code may now be in either case.", "Accept discount codes in lower case"))
	s.add(task.Reviewer,
		bash("sh receipt.sh 2000 spring && sh receipt.sh 2000 sprung"),
		scripted.Use("submit", task.Verdict{Verdict: task.Approved, Summary: "Both cases give $18.00.", Findings: []task.Finding{
			{Where: "receipt.sh:4", Problem: "A mistyped code is ignored without a word.", Expected: "The receipt could say so.", Severity: task.Note},
		}}))
	return s
}

func refunds() script {
	const payoutTest = `expect "small receipt"`
	s := script{}
	s.add(task.Researcher, read("receipt.sh"), submit("receipt.sh can format a refund's amount too.", "Read the receipt's script",
		"`receipt.sh` prints `Total:` and the amount. `dollars` cannot print a negative one."))
	s.add(task.Planner, submit("Add refund.sh, on top of receipt.sh.", "Reuse the receipt",
		"## Steps\n\n1. `refund.sh CENTS`: print the receipt, with `Refund:` in place of `Total:`.\n2. `test.sh`: a refund of $19.99.\n\n"+
			"## Left alone\n\n- `money.sh`, since the bank's payout file shares it.\n- Negative amounts: a refund is given as a positive one."))
	s.add(task.Worker,
		write("refund.sh", "# Prints the receipt of a refund. Usage: refund.sh CENTS\nsh receipt.sh \"$1\" | sed 's/^Total/Refund/'\n"),
		edit("test.sh", payoutTest, `expect "refund" 'Refund: $19.99' refund.sh 1999`+"\n"+payoutTest),
		deliver("`refund.sh` prints a refund's receipt.", "Print receipts for refunds"))
	return s
}

// tax cannot be done without an answer.
func tax() script {
	s := script{}
	s.add(task.Researcher,
		bash("git grep -n -i tax || echo 'No file speaks of tax.'"),
		scripted.Use("submit", task.Submission{
			Status: task.Lost, Summary: "Neither the task nor the repository gives a rate.",
			Evidence:  "$ git grep -n -i tax\nNo file speaks of tax.",
			Questions: []string{"What is the rate?", "Do the prices already include it?"},
		}))
	return s
}

// replay works for 45 minutes, a step at a time.
func replay() script {
	run := agentRun{read("jobs/README.md")}
	for day := 1; day <= 30; day++ {
		for _, account := range []string{"acme", "bakery", "dairy"} {
			run = append(run, bash(fmt.Sprintf("sh jobs/payout %s %d && sleep 30 # day %d", account, day*12345, day)))
		}
	}
	s := script{}
	s.add(task.Worker, append(run, deliver("Every row has two fields and one comma, so nothing needs to change.", "Replay the payouts"))...)
	return s
}
