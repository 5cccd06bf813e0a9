package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	// Size is the researcher's, when its brief asks for one.
	Size Size `json:"size,omitempty"`
	// Replies are the worker's, when its brief has feedback.
	Replies []ItemReply `json:"replies,omitempty"`
	Exceptions
}

// Caps on a lost producer's questions. More are sent back, so that a person reads them whole.
const (
	maxQuestions     = 20
	maxQuestionBytes = 16 << 10 // in all
)

// ParseSubmission reads the result of a producer. Its error is written for the
// agent, which gets it back.
func ParseSubmission(role Role, raw []byte) (Submission, error) {
	var s Submission
	if err := decodeResult(raw, &s); err != nil {
		return Submission{}, err
	}
	s.Status = fold(s.Status)
	s.Size = fold(s.Size)
	s.Questions = nonBlank(s.Questions)
	if role == Researcher {
		s.Exceptions = Exceptions{Setup: s.Setup, Checks: s.Checks} // a proposal, and never a grant
	}
	if err := s.validate(role); err != nil {
		return Submission{}, err
	}
	s.Summary = Clip(s.Summary, MaxSummary)
	s.Body = Clip(s.Body, MaxDocument)
	s.Approach = OneLine(s.Approach)
	s.Evidence = ClipMiddle(s.Evidence, MaxEvidence)
	if s.Status != Lost {
		s.Questions = clipAll(s.Questions, maxListed, MaxSummary)
	}
	s.CommitMessage = Clip(s.CommitMessage, MaxEvidence)
	s.Replies = boundedReplies(s.Replies)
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
	case s.Status == Lost && (len(s.Questions) > maxQuestions || len(strings.Join(s.Questions, "")) > maxQuestionBytes):
		return fmt.Errorf(`"questions" is too long; ask at most %d, in %d bytes in all`, maxQuestions, maxQuestionBytes)
	case s.Status == Submitted && role != Worker && blank(s.Body):
		return errors.New(`status "done" needs "body": the whole document, in Markdown`)
	case role != Worker && len(s.Body) > MaxDocument:
		return fmt.Errorf(`"body" has %d bytes; shorten it to at most %d`, len(s.Body), MaxDocument)
	}
	return s.Exceptions.validate()
}

// UnfinishedSubmission is the submission of a producer that was halted, or had no steps or
// context left to hand one in. What it tried is unknown, so the round names it.
func UnfinishedSubmission(round int, evidence string) Submission {
	return Submission{
		Status:   Blocked,
		Approach: InRound("an unfinished run", round),
		Summary:  "The run ended before the agent handed in a result.",
		Evidence: ClipMiddle(evidence, MaxEvidence),
	}
}

// Summarise covers every round of a worker, since each builds on the edits before it.
func Summarise(last Submission, earlier []Attempt) string {
	lines := []string{last.Summary}
	told := []string{last.Summary}
	for _, a := range earlier {
		by := "the " + a.RejectedBy.Label()
		if a.RejectedBy == ByPerson {
			by = "you"
		}
		if a.RejectedBy == ByItself || a.Round == 0 || slices.Contains(told, a.Summary) { // 0 is an earlier run's work
			continue
		}
		told = append(told, a.Summary)
		lines = append(lines, fmt.Sprintf("Earlier, in round %d, which %s sent back: %s", a.Round, by, a.Summary))
	}
	return strings.Join(lines, "\n")
}

// Caveats returns what a worker wanted the user to know, the last round's first.
func Caveats(last Submission, earlier []Attempt) []string {
	var caveats, told []string
	add := func(prefix, text string) {
		text = strings.TrimSpace(text)
		if text != "" && !slices.Contains(told, text) {
			caveats, told = append(caveats, prefix+text), append(told, text)
		}
	}
	add("", Clip(last.Body, MaxEvidence))
	for _, a := range earlier {
		add(fmt.Sprintf("From round %d: ", a.Round), a.Caveats)
	}
	return caveats
}

// decodeResult reads an agent's JSON result into one of the result types.
// Unknown fields are ignored, and null is the same as missing.
func decodeResult[T any](raw []byte, into *T) error {
	raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
	if !bytes.HasPrefix(raw, []byte("{")) {
		return errors.New("the result must be one JSON object")
	}
	err := json.Unmarshal(raw, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s; follow the schema", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return fmt.Errorf("the result is not valid: %w", err)
	}
	return nil
}

// fold forgives the letter case and padding of a word from a fixed set.
func fold[T ~string](word T) T { return T(strings.ToLower(strings.TrimSpace(string(word)))) }

func nonBlank(texts []string) []string { return slices.DeleteFunc(texts, blank) }

func clipAll(texts []string, most, size int) []string {
	return mapped(first(texts, most), func(text string) string { return Clip(text, size) })
}

// Given returns a worker's submission in the light of its checkpoint: a round whose only
// edits are inside submodules must not pass for one that needed none.
func (s Submission) Given(snapshot Snapshot) Submission {
	if edits := snapshot.Files.Submodules; len(edits) > 0 && snapshot.Stat.Files == 0 && s.Status == Submitted {
		s.Status = Blocked
		s.Evidence = OneLine("Edits inside submodules cannot be delivered, and there are no others: " + strings.Join(edits, ", "))
	}
	return s
}
