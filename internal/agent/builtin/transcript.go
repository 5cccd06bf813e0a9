package builtin

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/agent"
)

// transcript is a conversation that only grows, and is on disk before anything
// acts on it. Its errors are faults.
type transcript struct {
	file     *os.File
	messages []Message
	// steps counts the model calls that were answered.
	steps int
}

// entry is one line of the file.
type entry struct {
	Message
	// Delegated counts model calls made in another conversation for this one.
	Delegated int `json:"delegated,omitempty"`
}

func openTranscript(path string) (*transcript, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, diskFault(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, diskFault(err)
	}
	t := &transcript{file: file}
	if err := t.load(); err != nil {
		t.close()
		return nil, diskFault(err)
	}
	return t, nil
}

// load reads the whole lines, and cuts off one that a crash has torn.
func (t *transcript) load() error {
	data, err := io.ReadAll(t.file)
	if err != nil {
		return err
	}
	intact := 0
	for line := range bytes.Lines(data) {
		var e entry
		if !bytes.HasSuffix(line, []byte("\n")) || json.Unmarshal(line, &e) != nil {
			break
		}
		t.apply(e)
		intact += len(line)
	}
	return t.file.Truncate(int64(intact))
}

func (t *transcript) close() { _ = t.file.Close() } // every write was synced

func (t *transcript) add(e entry) error {
	if err := json.NewEncoder(t.file).Encode(e); err != nil {
		return diskFault(err)
	}
	if err := t.file.Sync(); err != nil {
		return diskFault(err)
	}
	t.apply(e)
	return nil
}

func (t *transcript) apply(e entry) {
	t.steps += e.Delegated
	if e.From == Assistant {
		t.steps++
	}
	switch {
	case len(e.Blocks) == 0:
	case e.From == t.last().From:
		last := &t.messages[len(t.messages)-1]
		last.Blocks = append(last.Blocks, e.Blocks...)
	default:
		t.messages = append(t.messages, e.Message)
	}
}

func (t *transcript) say(texts []string) error {
	var blocks []Block
	for _, text := range texts {
		blocks = append(blocks, Block{Text: text})
	}
	return t.tell(blocks)
}

func (t *transcript) answer(results ...Result) error {
	var blocks []Block
	for _, result := range results {
		blocks = append(blocks, Block{Result: &result})
	}
	return t.tell(blocks)
}

func (t *transcript) tell(blocks []Block) error {
	if len(blocks) == 0 {
		return nil
	}
	return t.add(entry{Message: Message{From: User, Blocks: blocks}})
}

// last is the zero Message while the conversation is empty.
func (t *transcript) last() Message {
	if len(t.messages) == 0 {
		return Message{}
	}
	return t.messages[len(t.messages)-1]
}

// open returns the calls of the model's last reply that have no result yet.
func (t *transcript) open() []*Call {
	answered := map[string]bool{}
	for _, m := range slices.Backward(t.messages) {
		if m.From == Assistant {
			return slices.DeleteFunc(m.Calls(), func(c *Call) bool { return answered[c.ID] })
		}
		for _, b := range m.Blocks {
			if b.Result != nil {
				answered[b.Result.CallID] = true
			}
		}
	}
	return nil
}

func diskFault(err error) error {
	return agent.Faultf(agent.Crashed, "keep the agent's transcript: %v", err)
}
