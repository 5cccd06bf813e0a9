//go:build acceptance

package tests

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/belay/belay/internal/task"
)

const (
	// historyDir has what TestReplay, in the package workflows, replays.
	historyDir = "../workflows/testdata/histories"
	// releasePrefix starts the name of each history that a released binary made.
	releasePrefix = "release-"
)

var (
	recordFlag = flag.Bool("record", false, "add the histories that "+historyDir+" lacks")
	pinFlag    = flag.String("pin", "", "add the histories of the release of this `name`, whose binary -binary gives")
	quiet      = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
)

// history ID NAME checks that the task's histories are committed under NAME,
// and adds them under -record: one file for each run and each child.
func history(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(requireHistory([]string{"BELAY_HOME=" + ts.Getenv("BELAY_HOME")}, task.ID(args[0]), args[1]))
}

func requireHistory(env []string, id task.ID, stem string) error {
	return requireWorkflowHistory(env, id.WorkflowID(), stem)
}

func requireWorkflowHistory(env []string, workflowID, stem string) error {
	stem, err := historyToAdd(stem, *recordFlag, *pinFlag, *binaryFlag)
	if stem == "" {
		return err
	}
	all, err := workflowHistories(env, workflowID)
	for i, h := range all {
		err = errors.Join(err, save(historyFile(stem, i+1), h))
	}
	return err
}

// historyToAdd returns the stem under which to record, or none if the history is
// there. Only a release's own binary writes under that release's name.
func historyToAdd(stem string, record bool, release, binary string) (string, error) {
	switch {
	case release != "" && binary == "":
		return "", errors.New("-pin needs the released binary; give it with -binary")
	case release != "":
		stem = releasePrefix + release + "." + stem
		if isRecorded(stem) {
			return "", nil
		}
		return stem, nil
	case isRecorded(stem) || isRecorded(releasePrefix+"*."+stem):
		return "", nil
	case strings.HasPrefix(stem, releasePrefix):
		return "", fmt.Errorf("%s is missing, and only its release can record it; restore it from git", historyFile(stem, 1))
	case !record:
		return "", fmt.Errorf("%s is missing; add it by running this test with -record", historyFile(stem, 1))
	default:
		return stem, nil
	}
}

func historyFile(stem string, n int) string {
	return filepath.Join(historyDir, fmt.Sprintf("%s.%d.json.gz", stem, n))
}

func isRecorded(pattern string) bool {
	files, _ := filepath.Glob(historyFile(pattern, 1))
	return len(files) > 0
}

func TestTheHistoriesOfAReleaseAreNeverRecordedAgain(t *testing.T) {
	for _, c := range []struct {
		stem, release, binary, want string
		refused                     bool
	}{
		{stem: "unheard-of", want: "unheard-of"},
		{stem: "takeover"},
		{stem: "release-33a2c07.takeover"},
		{stem: "release-33a2c07.unheard-of", refused: true},
		{stem: "takeover", release: "33a2c07", binary: "belay"},
		{stem: "takeover", release: "next", refused: true},
		{stem: "takeover", release: "next", binary: "belay", want: "release-next.takeover"},
	} {
		if got, err := historyToAdd(c.stem, true, c.release, c.binary); got != c.want || (err != nil) != c.refused {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func save(file string, h *historypb.History) error {
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
	if err != nil {
		return err
	}
	if host, err := os.Hostname(); err == nil {
		// It is in a client's identity, and in the name of a worker's sticky queue.
		text = []byte(strings.NewReplacer("@"+host, "@host", `"`+host+":", `"host:`).Replace(string(text)))
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(text)
	return errors.Join(err, w.Close(), os.WriteFile(file, packed.Bytes(), 0o644))
}

// histories fetches the history of every run of a task and of its children.
func histories(env []string, id task.ID) ([]*historypb.History, error) {
	return workflowHistories(env, id.WorkflowID())
}

func workflowHistories(env []string, workflowID string) ([]*historypb.History, error) {
	c, err := dial(env)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	latest, err := c.DescribeWorkflowExecution(context.Background(), workflowID, "")
	if err != nil {
		return nil, err
	}
	var all []*historypb.History
	queue := []*commonpb.WorkflowExecution{{WorkflowId: workflowID, RunId: latest.GetWorkflowExecutionInfo().GetFirstRunId()}}
	for ; len(queue) > 0; queue = queue[1:] {
		h, err := runHistory(c, queue[0].GetWorkflowId(), queue[0].GetRunId())
		if err != nil {
			return nil, err
		}
		for _, event := range h.GetEvents() {
			if child := event.GetChildWorkflowExecutionStartedEventAttributes(); child != nil {
				queue = append(queue, child.GetWorkflowExecution())
			}
			if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
				queue = append(queue, &commonpb.WorkflowExecution{WorkflowId: queue[0].GetWorkflowId(), RunId: next.GetNewExecutionRunId()})
			}
		}
		all = append(all, h)
	}
	return all, nil
}

func runHistory(c client.Client, workflowID, runID string) (*historypb.History, error) {
	h := &historypb.History{}
	events := c.GetWorkflowHistory(context.Background(), workflowID, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		h.Events = append(h.Events, event)
	}
	return h, nil
}

// dial reaches a home's service with what belay env prints.
func dial(env []string) (client.Client, error) {
	cmd := exec.Command(filepath.Join(binDir, "belay"), "env", "--json")
	cmd.Env = env
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("belay env: %w\n%s", err, strings.TrimSpace(string(out)))
	}
	var variables map[string]string
	if err := json.Unmarshal(out, &variables); err != nil {
		return nil, err
	}
	return client.Dial(client.Options{
		HostPort:          variables["TEMPORAL_ADDRESS"],
		Namespace:         variables["TEMPORAL_NAMESPACE"],
		Credentials:       client.NewAPIKeyStaticCredentials(variables["TEMPORAL_API_KEY"]),
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true},
		Logger:            quiet,
	})
}
