// Command forecastscore measures the context forecast against the token counts
// of recorded agent runs: gzipped JSON, one run a line.
package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: forecastscore RUNS.jsonl.gz")
		os.Exit(2)
	}
	if err := report(os.Args[1], os.Stdout); err != nil {
		fmt.Fprintf(os.Stderr, "forecastscore: %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func report(path string, out io.Writer) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	scores, runs := tally{}, 0
	for decoder := json.NewDecoder(lines); ; {
		var run struct{ Steps []step }
		if err := decoder.Decode(&run); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if scores.replay(run.Steps) {
			runs++
		}
	}
	if runs == 0 {
		return errors.New("no run has prompt_tokens on two steps in a row")
	}
	fmt.Fprintf(out, "%d forecasts in %d runs\n", len(scores[product]), runs)
	scores.print(out)
	return nil
}
