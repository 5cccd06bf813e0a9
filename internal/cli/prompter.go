package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/question"
	"github.com/belay/belay/starter"
)

var (
	errUnanswered        = errors.New("the question was left open")
	errAnsweredElsewhere = errors.New("the question was settled elsewhere")
)

// interactive reports whether a person can be asked. A background job is left
// out, since reading the terminal would suspend it.
func (a *app) interactive() bool {
	in, _ := a.In.(*os.File)
	screen, _ := a.Err.(*os.File)
	return !a.json && in != nil && screen != nil && view.Foreground(in) && term.IsTerminal(int(screen.Fd()))
}

// prompter puts a task's questions to the person at the terminal.
type prompter struct {
	keys   keyboard
	screen *view.Printer
	client *starter.Client
	app    *app
}

// prompter needs an app that is interactive.
func (a *app) prompter(client *starter.Client) prompter {
	in, _ := a.In.(*os.File)
	return prompter{keys: keyboard{in}, screen: a.progress, client: client, app: a}
}

// ask returns once the question is settled, here or elsewhere. It returns
// errUnanswered when the person leaves it open.
func (p prompter) ask(ctx context.Context, status starter.Status) error {
	p.keys.discard()
	p.screen.Question(status)
	editor, taken := &planEditor{app: p.app, client: p.client, asking: status}, false
	defer func() { editor.close(taken) }()
	for {
		answer, err := p.readAnswer(ctx, status, editor)
		if err == nil {
			_, err = p.client.Decide(ctx, status.ID, answer, p.app.env)
			taken = err == nil && answer.Plan != nil
		}
		if errors.Is(err, errAnsweredElsewhere) {
			p.screen.Line("Settled elsewhere.")
			return nil
		}
		if _, refused := errors.AsType[*starter.InputError](err); !refused {
			return err
		}
		p.screen.Error(err.Error())
	}
}

// readAnswer reads an action, and then whatever that action lacks.
func (p prompter) readAnswer(ctx context.Context, status starter.Status, editor *planEditor) (answer starter.Answer, err error) {
	line, err := p.readAction(ctx, status, editor)
	if err != nil {
		return answer, err
	}
	word, rest, _ := strings.Cut(line, " ")
	answer = starter.Answer{Action: task.Action(strings.ToLower(word)), Question: status.Question.Number}
	if options := status.Question.Options; !slices.Contains(options, answer.Action) {
		return answer, usage(fmt.Errorf("type %s", task.Either(options)))
	}
	if answer.Action == task.Extend {
		err = p.readCaps(ctx, status, rest, &answer)
		return answer, err
	}
	if file := planFlag.FindStringSubmatch(strings.TrimSpace(rest)); file != nil {
		answer.Plan, err = readPlan(file[1]+file[2]+file[3], strings.NewReader(""))
		return answer, err
	}
	if answer.Action == task.Approve && flagLeft.MatchString(rest) {
		return answer, usage(errors.New("type approve --plan FILE with nothing else; for --all, use belay decide"))
	}
	answer.Message = typedMessage(rest)
	if answer.Action == task.Approve {
		answer.Plan, err = editor.version()
	}
	if answer.Message == "" && question.NeedsMessage(answer.Action) {
		answer.Message, err = p.read(ctx, status, "What should the agents do")
	}
	return answer, err
}

// readAction reads the line that begins an answer. Before that, a plan may be edited.
func (p prompter) readAction(ctx context.Context, status starter.Status, editor *planEditor) (string, error) {
	if !status.AsksAboutPlan() {
		return p.read(ctx, status, "Your answer (Enter leaves it open)")
	}
	for {
		line, err := p.read(ctx, status, "Your answer (edit opens the plan; Enter leaves it open)")
		if err != nil || !strings.EqualFold(line, "edit") {
			return line, err
		}
		if err := editor.edit(); err != nil {
			return "", err
		}
	}
}

// The options on the screen are spelt as for belay decide, and so may be typed that way.
var (
	messageFlag = lazy.Compile(`^(?:-m|--message)(?:[ =]+(?:"(.*)"|'(.*)'|(.*)))?$`)
	planFlag    = lazy.Compile(`^--plan[ =]+(?:"([^"]+)"|'([^']+)'|(\S+))$`)
	// flagLeft would otherwise pass for a message, and the plan be approved without the person's edits.
	flagLeft    = lazy.Compile(`(?:^| )--(?:plan|all)\b`)
	dollarsFlag = lazy.Compile(`--budget[ =]+(\S+)`)
	tokensFlag  = lazy.Compile(`--budget-tokens[ =]+(\S+)`)
)

func typedMessage(typed string) string {
	return messageFlag.ReplaceAllString(strings.TrimSpace(typed), "$1$2$3")
}

// readCaps takes the caps that were typed with the action, and asks for each other
// that the task has reached.
func (p prompter) readCaps(ctx context.Context, status starter.Status, typed string, answer *starter.Answer) error {
	readCap := func(flag *lazy.Regexp, reached bool, unit string) (string, error) {
		if match := flag.FindStringSubmatch(typed); match != nil {
			return match[1], nil
		}
		if !reached {
			return "0", nil
		}
		return p.read(ctx, status, "New cap for the whole task, in "+unit)
	}
	dollars, tokens := question.Reached(status)
	line, err := readCap(dollarsFlag, dollars, "USD")
	if err != nil {
		return err
	}
	answer.BudgetUSD, err = strconv.ParseFloat(strings.TrimPrefix(line, "$"), 64)
	if err != nil {
		return usage(fmt.Errorf("%q is not an amount; write it like 12.50", line))
	}
	line, err = readCap(tokensFlag, tokens, "tokens")
	if err != nil {
		return err
	}
	answer.BudgetTokens, err = strconv.ParseInt(line, 10, 64)
	if err != nil {
		return usage(fmt.Errorf("%q is not a count; write it like 8000000", line))
	}
	return nil
}

// read prompts for a line, for as long as the question is open.
func (p prompter) read(ctx context.Context, status starter.Status, prompt string) (string, error) {
	p.screen.Prompt(prompt)
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		_, err := p.client.AwaitAnswer(watching, status.ID, status.Question.Number)
		if err == nil {
			err = errAnsweredElsewhere
		}
		stop(err)
	}()

	line, err := p.keys.line(watching)
	if err != nil {
		p.screen.Line("") // no Enter has ended the prompt's line
	}
	switch {
	case err != nil && watching.Err() != nil:
		return "", context.Cause(watching)
	case line == "":
		return "", errUnanswered
	default:
		return line, nil
	}
}

// keyboard reads a terminal only once it has a whole line. No read is ever left
// pending, which would take input from the shell or suspend a background job.
type keyboard struct{ file *os.File }

// line returns io.EOF for Ctrl-D, and the cause of ctx if that ends first.
func (k keyboard) line(ctx context.Context) (string, error) {
	const wait = 200 * time.Millisecond
	for ctx.Err() == nil {
		if k.ready(wait) {
			return k.read()
		}
	}
	return "", context.Cause(ctx)
}

// discard drops the lines typed so far, which cannot be meant for a question that
// nobody has seen.
func (k keyboard) discard() {
	const most = 4096 // a terminal holds no more
	for i := 0; i < most && k.ready(0); i++ {
		_, _ = k.read()
	}
}

func (k keyboard) read() (string, error) {
	line := make([]byte, 8<<10)
	n, err := k.file.Read(line)
	return strings.TrimSpace(string(line[:n])), err
}

// ready uses select, since macOS cannot poll a terminal. An error is left for the read to meet.
func (k keyboard) ready(wait time.Duration) bool {
	var set unix.FdSet
	fd, timeout := int(k.file.Fd()), unix.NsecToTimeval(wait.Nanoseconds())
	set.Set(fd)
	n, err := unix.Select(fd+1, &set, nil, nil, &timeout)
	return n > 0 || err != nil && !errors.Is(err, unix.EINTR)
}
