package task

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// Outcome is how a producer's run ended, in its own word.
type Outcome string

// The outcomes.
const (
	// Submitted means that there is work to judge.
	Submitted Outcome = "done"
	// Blocked means that the approach cannot work, and comes with evidence.
	Blocked Outcome = "blocked"
	// Lost means that the producer does not understand the task, and comes with questions.
	Lost Outcome = "lost"
)

// Submission is the result of a researcher, planner or worker.
type Submission struct {
	Status    Outcome  `json:"status"`
	Summary   string   `json:"summary"`
	Body      string   `json:"body,omitempty"`
	Approach  string   `json:"approach,omitempty"`
	Evidence  string   `json:"evidence,omitempty"`
	Questions []string `json:"questions,omitempty"`
	// CommitMessage is the worker's message for the whole change.
	CommitMessage string `json:"commit_message,omitempty"`
	Exceptions
}

// Exceptions are what a plan asks to be allowed. They count only once the
// plan validator has approved them.
type Exceptions struct {
	TestChanges   []TestChange   `json:"test_changes,omitempty"`
	KnownFailures []KnownFailure `json:"known_failures,omitempty"`
	Checks        []Check        `json:"checks,omitempty"`
	Setup         string         `json:"setup,omitempty"`
}

// TestChange allows a change to existing tests or protected files.
type TestChange struct {
	// Path is a file or a glob.
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// KnownFailure excuses a test, or a whole check, that fails on the base commit.
type KnownFailure struct {
	Test   string `json:"test"`
	Reason string `json:"reason"`
}

const (
	maxQuestions  = 10
	maxExceptions = 200
)

// ParseSubmission reads the result of a producer. Its error is written for the
// agent, which gets it back.
func ParseSubmission(role Role, raw []byte) (Submission, error) {
	var s Submission
	if err := decodeResult(raw, &s); err != nil {
		return Submission{}, err
	}
	s.Status = fold(s.Status)
	s.Questions = nonBlank(s.Questions)
	if role == Researcher {
		s.Exceptions = Exceptions{}
	}
	if err := s.validate(role); err != nil {
		return Submission{}, err
	}
	s.Summary = Clip(s.Summary, MaxSummary)
	s.Body = Clip(s.Body, MaxDocument)
	s.Approach = OneLine(s.Approach)
	s.Evidence = ClipMiddle(s.Evidence, MaxEvidence)
	s.Questions = clipAll(s.Questions, maxQuestions, MaxSummary)
	s.CommitMessage = Clip(s.CommitMessage, MaxEvidence)
	return s, nil
}

func (s Submission) validate(role Role) error {
	switch {
	case s.Status != Submitted && s.Status != Blocked && s.Status != Lost:
		return fmt.Errorf(`"status" is %q; it must be "done", "blocked" or "lost"`, OneLine(string(s.Status)))
	case blank(s.Summary):
		return errors.New(`"summary" is missing; say in a sentence or two what you did`)
	case s.Status == Blocked && blank(s.Evidence):
		return errors.New(`status "blocked" needs "evidence": the exact error that stopped you`)
	case s.Status == Lost && len(s.Questions) == 0:
		return errors.New(`status "lost" needs "questions": what you must know to go on`)
	case s.Status == Submitted && role != Worker && blank(s.Body):
		return errors.New(`status "done" needs "body": the whole document, in Markdown`)
	case role != Worker && len(s.Body) > MaxDocument:
		return fmt.Errorf(`"body" has %d bytes; shorten it to at most %d`, len(s.Body), MaxDocument)
	}
	return s.Exceptions.validate()
}

func (e Exceptions) validate() error {
	if lines := e.Lines(); len(lines) > maxExceptions || len(strings.Join(lines, "")) > MaxDocument {
		return fmt.Errorf("the exceptions are too long; give at most %d, with short reasons, and use globs or whole checks", maxExceptions)
	}
	for i, c := range e.TestChanges {
		if blank(c.Path) || blank(c.Reason) {
			return fmt.Errorf(`test_changes[%d] needs both "path" and "reason"`, i)
		}
	}
	for i, f := range e.KnownFailures {
		if blank(f.Test) || blank(f.Reason) {
			return fmt.Errorf(`known_failures[%d] needs both "test" and "reason"`, i)
		}
	}
	return ValidateChecks(e.Checks)
}

// ValidateChecks refuses checks that cannot be run or told apart.
func ValidateChecks(checks []Check) error {
	seen := map[string]bool{}
	for i, c := range checks {
		dir := path.Clean(c.Dir)
		switch {
		case blank(c.Name) || blank(c.Run):
			return fmt.Errorf(`checks[%d] needs both "name" and "run"`, i)
		case seen[c.Name]:
			return fmt.Errorf("two checks are named %q; give each its own name", c.Name)
		case path.IsAbs(dir) || dir == ".." || strings.HasPrefix(dir, "../"):
			return fmt.Errorf("check %q has dir %q; give a folder inside the repository, relative to its root", c.Name, c.Dir)
		}
		seen[c.Name] = true
	}
	return nil
}

// Lines states each exception for a reader.
func (e Exceptions) Lines() []string {
	var lines []string
	for _, c := range e.TestChanges {
		lines = append(lines, fmt.Sprintf("may change %s: %s", c.Path, c.Reason))
	}
	for _, f := range e.KnownFailures {
		lines = append(lines, fmt.Sprintf("known failure %s: %s", f.Test, f.Reason))
	}
	for _, c := range e.Checks {
		lines = append(lines, fmt.Sprintf("check %s: %s", c.Name, c.Run))
	}
	if e.Setup != "" {
		lines = append(lines, "setup: "+e.Setup)
	}
	return lines
}
