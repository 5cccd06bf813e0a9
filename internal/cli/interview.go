package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

var (
	errUnanswered = errors.New("the question was left open")
	errOvertaken  = errors.New("the question was settled elsewhere")
)

// attended reports whether a person can be asked. A background job is left
// out, since reading the terminal would suspend it.
func (a *app) attended() bool {
	in, _ := a.In.(*os.File)
	screen, _ := a.Err.(*os.File)
	if a.json || in == nil || screen == nil || !term.IsTerminal(int(in.Fd())) || !term.IsTerminal(int(screen.Fd())) {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	return err != nil || foreground == unix.Getpgrp()
}

// interview puts a task's questions to the person at the terminal.
type interview struct {
	in     io.Reader
	screen *view.Printer
	client *starter.Client
	env    []string
	lines  chan string
	// overtaken says that what has been typed was meant for an earlier question.
	overtaken bool
}

func newInterview(in io.Reader, screen *view.Printer, client *starter.Client, env []string) *interview {
	return &interview{in: in, screen: screen, client: client, env: env}
}

// ask returns once the question is settled, here or elsewhere. It returns
// errUnanswered when the person leaves it open.
func (v *interview) ask(ctx context.Context, status starter.Status) error {
	v.listen()
	v.screen.Question(status)
	for {
		answer, err := v.hear(ctx, status)
		if err == nil {
			_, err = v.client.Decide(ctx, status.ID, answer, v.env)
		}
		if v.overtaken = errors.Is(err, errOvertaken); v.overtaken {
			v.screen.Line("Settled elsewhere.")
			return nil
		}
		if _, refused := errors.AsType[*starter.InputError](err); !refused {
			return err
		}
		v.screen.Error(err.Error())
	}
}

// listen starts reading the terminal. A read cannot be called off, so the
// reader lasts as long as the process.
func (v *interview) listen() {
	if v.lines == nil {
		v.lines = make(chan string, 64)
		go func() {
			defer close(v.lines)
			for scanner := bufio.NewScanner(v.in); scanner.Scan(); {
				v.lines <- strings.TrimSpace(scanner.Text())
			}
		}()
	}
	for v.overtaken && len(v.lines) > 0 {
		<-v.lines
	}
}

// hear reads an action, and then whatever that action lacks.
func (v *interview) hear(ctx context.Context, status starter.Status) (answer starter.Answer, err error) {
	line, err := v.read(ctx, status, "Your answer (Enter leaves it open)")
	if err != nil {
		return answer, err
	}
	word, rest, _ := strings.Cut(line, " ")
	answer = starter.Answer{Action: task.Action(strings.ToLower(word)), Message: strings.TrimSpace(rest), Question: status.Question.Number}
	switch options := status.Question.Options; {
	case !slices.Contains(options, answer.Action):
		err = usage(fmt.Errorf("type %s", task.Either(options)))
	case answer.Action == task.Extend:
		answer.Message = ""
		err = v.hearCaps(ctx, status, &answer)
	case answer.Message == "" && view.NeedsMessage(answer.Action):
		answer.Message, err = v.read(ctx, status, "What should the agents do")
	}
	return answer, err
}

// hearCaps asks for each cap that the task has reached.
func (v *interview) hearCaps(ctx context.Context, status starter.Status, answer *starter.Answer) error {
	dollars, tokens := view.Reached(status)
	if dollars {
		line, err := v.read(ctx, status, "New cap for the whole task, in USD")
		if err != nil {
			return err
		}
		if answer.BudgetUSD, err = strconv.ParseFloat(strings.TrimPrefix(line, "$"), 64); err != nil {
			return usage(fmt.Errorf("%q is not an amount; write it like 12.50", line))
		}
	}
	if tokens {
		line, err := v.read(ctx, status, "New cap for the whole task, in tokens")
		if err != nil {
			return err
		}
		if answer.BudgetTokens, err = strconv.ParseInt(line, 10, 64); err != nil {
			return usage(fmt.Errorf("%q is not a count; write it like 8000000", line))
		}
	}
	return nil
}

// read prompts for a line, for as long as the question is open.
func (v *interview) read(ctx context.Context, status starter.Status, prompt string) (string, error) {
	v.screen.Prompt(prompt)
	watching, stop := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := v.client.AwaitAnswer(watching, status.ID, status.Question.Number)
		if err == nil {
			err = errOvertaken
		}
		stop(err)
	}()
	defer func() {
		stop(nil)
		<-done // the client serves one caller at a time
	}()

	select {
	case <-watching.Done():
		v.screen.Line("")
		return "", context.Cause(watching)
	case line, open := <-v.lines:
		if !open {
			v.screen.Line("")
		}
		if line == "" {
			return "", errUnanswered
		}
		return line, nil
	}
}
