package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/textfile"
)

// taskText reads the task from the argument, the file or standard input.
func (a *app) taskText(args []string, file string) (string, error) {
	switch {
	case len(args) == 0 && file == "":
		return "", errors.New(`no task given; say what to do, as in: belay run "Fix the rounding in total()"`)
	case len(args) > 0 && file != "":
		return "", errors.New("the task is given both as text and with -f; give one of them")
	case len(args) > 1:
		return "", errors.New(`the task must be one argument; put it in quotes, as in: belay run "Fix the rounding in total()"`)
	case file == "-" || file == "" && args[0] == "-":
		return a.readFile("-", "the task")
	case file == "" && isFile(args[0]):
		return "", fmt.Errorf("%s is a file, not a task; to read the task from it, use: belay run -f %[1]s", view.ShellWord(args[0]))
	case file == "":
		text, err := textfile.Decode([]byte(args[0]))
		return text, about("the task", err)
	case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))):
		return "", fmt.Errorf("%s would be a task list, which this version cannot run; give one task, in Markdown or text", file)
	default:
		return a.readFile(file, "the task")
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// readFile reads the argument of -f, which holds what.
func (a *app) readFile(name, what string) (string, error) {
	if name == "-" {
		text, err := textfile.Read(a.In, task.MaxText)
		return text, about("standard input", err)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w; check the path after -f", what, err)
	}
	defer file.Close()
	text, err := textfile.Read(file, task.MaxText)
	return text, about(name, err)
}

func about(source string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", source, err)
}
