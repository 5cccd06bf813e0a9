// Package attachment turns the files that a user attaches into ones that are fit for agents,
// or says why it cannot.
package attachment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/belay/belay/internal/task"
)

// The limits of one command. MaxKept is that of a task with all its amendments.
const (
	MaxFiles = 20
	MaxKept  = 100

	maxFile  = 32 << 20
	maxTotal = 64 << 20
	maxWait  = time.Minute
)

// Source is a file as the user gave it.
type Source struct {
	// Path only names it.
	Path string
	Data []byte
}

func (s Source) refuse(err error) error {
	return fmt.Errorf("cannot attach %q: %w", task.Clip(s.Path, task.MaxLine), err)
}

var (
	errTooMany  = fmt.Errorf("at most %d files can be attached at once; leave some out, or join the texts", MaxFiles)
	errTooLarge = fmt.Errorf("it is larger than %d MiB; attach the part that matters", maxFile>>20)
	errTooMuch  = fmt.Errorf("with it, the files are larger than %d MiB in all; attach the parts that matter", maxTotal>>20)
)

// Read takes the content of files and pipes. The path "-" is standard input.
func Read(ctx context.Context, paths []string) (sources []Source, err error) {
	if len(paths) > MaxFiles {
		return nil, errTooMany
	}
	for _, path := range paths {
		s := Source{Path: path}
		if path == "-" {
			s.Path = "/dev/stdin"
		}
		s.Data, err = readPath(ctx, s.Path)
		if err != nil {
			return nil, s.refuse(err)
		}
		sources = append(sources, s)
		if err := CheckSizes(sources); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// CheckSizes refuses the first source that is too large, alone or with those before it.
func CheckSizes(sources []Source) error {
	total := 0
	for _, s := range sources {
		switch total += len(s.Data); {
		case len(s.Data) > maxFile:
			return s.refuse(errTooLarge)
		case total > maxTotal:
			return s.refuse(errTooMuch)
		}
	}
	return nil
}

func readPath(ctx context.Context, path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, fmt.Errorf("%w; check the path after --attach", cause(err))
	case info.IsDir():
		return nil, errors.New("it is a folder; give each of its files an --attach")
	case !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeNamedPipe:
		return nil, errors.New("it is neither a file nor a pipe; save the content as a file")
	case info.Size() > maxFile:
		return nil, errTooLarge
	}
	// Opening a pipe would otherwise wait for a writer. Without one, it reads as empty.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, cause(err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errors.New("it has not ended after a minute; save the output as a file first"))
	defer cancel()
	var data []byte
	done := make(chan error, 1)
	go func() { // Not every system can give a pipe a deadline.
		defer file.Close()
		err := syscall.SetNonblock(int(file.Fd()), false)
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(file, maxFile+1))
		}
		done <- cause(err)
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if len(data) > maxFile {
			return nil, errTooLarge
		}
		return data, err
	}
}

// cause leaves out the path, which may hold a terminal's escapes.
func cause(err error) error {
	if about, ok := errors.AsType[*fs.PathError](err); ok {
		return about.Err
	}
	return err
}
