package testlog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// The logs of CI jobs: those of GitHub Actions, GitLab and Gitea Actions.

// MaxFailure is the most bytes that Failure returns.
const MaxFailure = 2 * task.MaxEvidence

const (
	maxFailedTests = 5
	// afterSign is how many lines are kept after one that looks like a failure.
	afterSign = 4
)

var (
	// GitLab follows a time with the stream's number and kind.
	stamp   = lazy.Compile(`^\x{feff}?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?: [0-9a-f]{2}[OE][ +]| |$)`)
	section = lazy.Compile(`section_(start|end):\d+:([\w.-]+)(?:\[[^\]]*\])?\r?`)
	marker  = lazy.Compile(`^(?:##\[(?:group|endgroup|command|section)\]|::(?:group|endgroup)::)`)

	stepStart = lazy.Compile(`^(?:##\[group\]|::group::|(?:\[[^\]]*\] +)?⭐ +)Run `)
	stepFails = lazy.Compile(`^##\[error\]Process completed with exit code|^(?:\[[^\]]*\])? *❌ +Failure - `)
	cleanUp   = lazy.Compile(`^(?:Post job cleanup\.|Cleaning up orphan processes)`)
	sign      = lazy.Compile(`(?i)\b(?:error|fail(?:ed|ure)?|panic|fatal|exception|traceback)\b|^\S+\.\w+:\d+`)

	// A runner's own words begin a line. A test that quotes them, or that has a network error of its own, does not count.
	runnerFault = lazy.Compile(`(?im)^(?:##\[error\]|ERROR: )?(?:` + strings.Join([]string{
		`The runner has received a shutdown signal`,
		`The (?:self-)?hosted runner\b.*(?:lost communication|encountered an error)`,
		`The job was not (?:acquired by Runner|started because)`,
		`Failed to (?:download action '|resolve action download info).*(?:Timeout|50\d|Service Unavailable|Internal Server Error)`,
		`(?:Unhandled exception\. )?System\.IO\.IOException: No space left on device`,
		`Job failed \(system failure\)`,
		`(?:runner[_ ]system[_ ]|stuck[_ ]or[_ ]timeout[_ ]|scheduler_|api_|data_integrity_)failure$`,
		`(?:failed to (?:create|start) container: .*|Error response from daemon: )(?:toomanyrequests|no space left on device|Cannot connect to the Docker daemon)`,
	}, "|") + `)`)
)

// Failure cuts a CI job's log to the step that failed, and that to its command, its failures
// and its end. It names the tests that any of the parsers, which must be new, finds.
func Failure(log string, parsers ...*Parser) string {
	lines := failedStep(jobLines(log))
	whole := strings.TrimSpace(strings.Join(lines, "\n"))
	if len(whole) <= MaxFailure {
		return whole
	}
	var ends Excerpt
	for _, line := range lines {
		ends.Add(line)
	}
	return task.ClipMiddle(strings.TrimSpace(cmp.Or(failedTests(whole, parsers), signs(lines))+"\n\n"+ends.String()), MaxFailure)
}

// RunnerFault reports whether a log, a part of one or a status's description says that the
// runner failed, which no change of the code can mend.
func RunnerFault(text string) bool {
	return slices.ContainsFunc(jobLines(text), runnerFault.MatchString)
}

// jobLines returns a log as its page shows it, without what GitLab does after the job's script.
func jobLines(log string) (lines []string) {
	afterScript := false
	for line := range strings.Lines(strings.ToValidUTF8(log, "")) {
		line = stamp.ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
		for _, m := range section.FindAllStringSubmatch(line, -1) {
			afterScript = m[1] == "start" && slices.Contains([]string{"after_script", "archive_cache_on_failure", "upload_artifacts_on_failure", "cleanup_file_variables"}, m[2])
			if m[1] == "start" && m[2] == "step_script" {
				lines = nil
			}
		}
		line = Plain(section.ReplaceAllString(line, ""))
		if !afterScript || strings.HasPrefix(line, "ERROR: Job failed") {
			lines = append(lines, line)
		}
	}
	return lines
}

// failedStep returns the first step that failed, or else all before the job's clean-up.
func failedStep(lines []string) (step []string) {
	if end := slices.IndexFunc(lines, stepFails.MatchString); end >= 0 {
		start := end
		for start > 0 && !stepStart.MatchString(lines[start]) {
			start--
		}
		for end+1 < len(lines) && strings.HasPrefix(lines[end+1], "##[error]") { // a runner says afterwards that it was shut down
			end++
		}
		lines = lines[start : end+1]
	} else if end := slices.IndexFunc(lines, cleanUp.MatchString); end > 0 {
		lines = lines[:end]
	}
	for _, line := range lines {
		if line = marker.ReplaceAllString(line, ""); strings.TrimSpace(line) != "" {
			step = append(step, line)
		}
	}
	return step
}

func failedTests(output string, parsers []*Parser) string {
	var found []string
	for _, parser := range parsers {
		_, _ = parser.Write([]byte(output + "\n"))
		for _, test := range parser.Report().Failing() {
			if len(found) < maxFailedTests {
				found = append(found, "Failed: "+test.Name+"\n"+task.ClipMiddle(test.Output, task.MaxEvidence/maxFailedTests))
			}
		}
	}
	return strings.Join(found, "\n")
}

// signs returns the lines that look like a failure, for output that no reader knows.
func signs(lines []string) string {
	var found Excerpt
	left := 0
	for _, line := range lines {
		if sign.MatchString(line) {
			left = afterSign + 1
		}
		if left > 0 {
			found.Add(line)
			left--
		}
	}
	return found.String()
}
