package config

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

const minTakeover = task.Duration(5 * time.Second)

// validate returns the first setting that is well formed but cannot take effect.
func (m merged) validate(repoRoot string) error {
	return cmp.Or(
		m.validateAgents(),
		m.validateService(),
		m.validateForges(),
		m.validateSandbox(),
		m.validateLimits(),
		m.validateChecks(),
		m.validateKnownFailures(),
		m.validateGlobs("protect", m.Protect),
		m.validateCopy(repoRoot),
		m.validatePipeline("pipeline", m.Pipeline),
		m.validateReviewers(),
	)
}

func (m merged) validateService() error {
	switch {
	case strings.HasPrefix(m.Remote, "-"), m.Remote == ".", !filepath.IsAbs(m.Remote) && strings.Contains(m.Remote, "/") && !strings.Contains(m.Remote, ":"):
		return m.errorf("remote", "must be a URL, an absolute path or the name of a remote, such as origin")
	case strings.Contains(m.Temporal.Address, "://") && !strings.Contains(m.Temporal.Address, ":///"):
		return m.errorf("temporal.address", "is a URL; write host:port, like localhost:7233")
	case m.Notify.Webhook != "" && !isWebURL(m.Notify.Webhook):
		return m.errorf("notify.webhook", "is not a URL; start it with https:// or http://")
	default:
		return nil
	}
}

func (m merged) validateLimits() error {
	if m.Limits.TakeoverAfter < minTakeover {
		return m.errorf("limits.takeover_after", "must be at least %s, or a worker that is well would lose its tasks", minTakeover)
	}
	return m.refuseZeros("limits", reflect.ValueOf(m.Limits))
}

// refuseZeros refuses a zero that was written for a number of the struct at key.
func (m merged) refuseZeros(key string, v reflect.Value) error {
	for field, value := range v.Fields() {
		key := join(key, keyOf(field))
		if isNumber := value.CanInt() || value.CanFloat(); isNumber && value.IsZero() && m.has(key) && !mayBeZero(key) {
			return m.errorf(key, "must be more than zero; leave it out for the default")
		}
	}
	return nil
}

// mayBeZero names the limits that zero turns off. Any other zero would let no task finish.
func mayBeZero(key string) bool {
	return key == "limits.max_interventions" || key == "limits.max_recreations" || key == "limits.mutants"
}

func (m merged) validateChecks() error {
	for i, c := range m.Checks {
		key := fmt.Sprintf("checks[%d]", i)
		// The checks before this one are valid, so any fault is on its line.
		if err := task.ValidateChecks(m.Checks[:i+1]); err != nil {
			return fmt.Errorf("%s: %w", m.layer[key].origin, err)
		}
		if err := m.validateGlobs(key+".paths", c.Paths); err != nil {
			return err
		}
	}
	return nil
}

// maxKnownFailures bounds the list in bytes, since each task's input and prompts have it.
const maxKnownFailures = 32 << 10

func (m merged) validateKnownFailures() error {
	if len(strings.Join(m.KnownFailures, "")) > maxKnownFailures {
		return m.errorf("known_failures", "is longer than %d KiB; name the files or packages that hold the tests", maxKnownFailures>>10)
	}
	for i, name := range m.KnownFailures {
		if strings.TrimSpace(name) == "" {
			return m.errorf(fmt.Sprintf("known_failures[%d]", i), "is empty; name a test or a check, or remove it")
		}
	}
	return nil
}

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func (m merged) validateGlobs(key string, globs []string) error {
	for i, glob := range globs {
		switch key := fmt.Sprintf("%s[%d]", key, i); {
		case !doublestar.ValidatePattern(glob):
			return m.errorf(key, `is %q, which is not a glob; close each [ and {, as in "src/**/*.{js,ts}"`, glob)
		case strings.HasPrefix(glob, "!"):
			return m.errorf(key, "is %q, but globs cannot be negated; list what should match", glob)
		case !filepath.IsLocal(glob):
			return m.errorf(key, `is %q, which matches nothing in the repository; write it relative to the root, as in "ci/**"`, glob)
		}
	}
	return nil
}

func (m merged) validateCopy(repoRoot string) error {
	for i, name := range m.Copy {
		top, _, _ := strings.Cut(path.Clean(name), "/")
		switch key := fmt.Sprintf("copy[%d]", i); {
		case !filepath.IsLocal(name) || top == "." || top == "~" || strings.EqualFold(top, ".git"):
			return m.errorf(key, "is %q; give a file inside the repository, relative to its root and outside .git", name)
		case repoRoot != "" && leadsOutside(repoRoot, name):
			return m.errorf(key, "is %q, which a symbolic link leads out of the repository; put the file itself there", name)
		}
	}
	return nil
}

// leadsOutside reports whether name exists and is really somewhere other than below root.
func leadsOutside(root, name string) bool {
	root, rootErr := filepath.EvalSymlinks(root)
	target, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if rootErr != nil || err != nil {
		return false
	}
	relative, err := filepath.Rel(root, target)
	return err != nil || !filepath.IsLocal(relative)
}

// tidyGlob rewrites "./ci" and "ci/", which would match none of git's paths.
func tidyGlob(glob string) string {
	if strings.HasSuffix(glob, "/") || glob == "." {
		glob += "/**"
	}
	return path.Clean(glob)
}

func tidy(paths []string, clean func(string) string) []string {
	for i := range paths {
		paths[i] = clean(paths[i])
	}
	return paths
}

// Caps on extra reviewers, which are part of each task's input.
const (
	maxReviewers     = 10
	maxReviewerName  = 40      // characters
	maxReviewerPaths = 4 << 10 // bytes in all
)

var reviewerName = lazy.Compile(`^[\p{L}\p{N}]([\p{L}\p{M}\p{N} ._-]*[\p{L}\p{M}\p{N}])?$`)

func (l layer) validatePipeline(key string, name task.PipelineName) error {
	return validateWord(l, key, name, task.PipelineNames())
}

// validateWord checks a key that is empty or one of a few words.
func validateWord[W ~string](l layer, key string, word W, words []W) error {
	if word != "" && !slices.Contains(words, word) {
		return l.errorf(key, "is %q; it must be %s", task.OneLine(string(word)), task.Either(words))
	}
	return nil
}

func (m merged) validateReviewers() error {
	if len(m.Reviewers) > maxReviewers {
		return m.errorf("reviewers", "has %d entries; give at most %d, and let one look for several things", len(m.Reviewers), maxReviewers)
	}
	for i, r := range m.Reviewers {
		if err := m.validateReviewer(fmt.Sprintf("reviewers[%d]", i), r, m.Reviewers[:i]); err != nil {
			return err
		}
	}
	return nil
}

func (m merged) validateReviewer(key string, r task.ExtraReviewer, earlier []task.ExtraReviewer) error {
	switch {
	case strings.TrimSpace(r.Name) == "":
		return m.errorf(key, "has no name; give it a short one, as in name: security")
	case !reviewerName.MatchString(r.Name), utf8.RuneCountInString(r.Name) > maxReviewerName:
		return m.errorf(key+".name", "is not a usable name; write at most %d letters and digits, with spaces, '.', '_' or '-' between them", maxReviewerName)
	case slices.ContainsFunc(earlier, func(other task.ExtraReviewer) bool { return strings.EqualFold(other.Name, r.Name) }):
		return m.errorf(key+".name", "repeats %q; give each reviewer its own name", r.Name)
	case strings.TrimSpace(r.Instructions) == "":
		return m.errorf(key, "has no instructions; say what the %s reviewer should look for", r.Name)
	case len(r.Instructions) > task.MaxInstructions:
		return m.errorf(key+".instructions", "is longer than %d KiB; commit the details to the repository and refer to them", task.MaxInstructions>>10)
	case len(strings.Join(r.Paths, "")) > maxReviewerPaths:
		return m.errorf(key+".paths", `is longer than %d KiB; name folders, as in "billing/**"`, maxReviewerPaths>>10)
	}
	return cmp.Or(m.validateGlobs(key+".paths", r.Paths), m.validateChoice(key+".agent", r.Agent))
}
