package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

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
	var clipped []string
	for _, text := range texts[:min(len(texts), most)] {
		clipped = append(clipped, Clip(text, size))
	}
	return clipped
}
