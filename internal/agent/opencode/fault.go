package opencode

import (
	"cmp"
	"net/http"
	"regexp"
	"time"

	"github.com/belay/belay/internal/agent"
)

// ownBackoff bounds the wait that the CLI chooses when the provider names none.
const ownBackoff = 2500 * time.Millisecond

var (
	outOfCredit = regexp.MustCompile(`(?i)insufficient[_ ](quota|balance)|exceeded your current quota|credit balance is too low`)
	usageLimit  = regexp.MustCompile(`(?i)usage[_ ](limit|exceeded)|hit your .{0,20}limit|daily (quota|limit)`)
	// unknownModel is in the CLI's log only. Its events call it a server error.
	unknownModel = regexp.MustCompile(`(Model not found: |No providers are available|No models are available)[^"\\]*`)
)

// failure is an error that the CLI does not retry.
type failure struct {
	Name string `json:"name"`
	Data struct {
		Message string `json:"message"`
		Status  int    `json:"statusCode"`
	} `json:"data"`
}

func (f failure) fault() *agent.Fault {
	message, status := cmp.Or(f.Data.Message, f.Name), f.Data.Status
	switch {
	case f.Name == "ContextOverflowError":
		return agent.Faultf(agent.Overflow, "OpenCode ran out of context: %s", message)
	case usageLimit.MatchString(message):
		return retried(message, 0)
	case f.Name == "ProviderAuthError", f.Name == "ContentFilterError",
		status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
		return refused(message)
	case f.Name == "APIError":
		return retried(message, 0)
	default:
		return agent.Faultf(agent.Unknown, "OpenCode failed: %s", message)
	}
}

func refused(message string) *agent.Fault {
	return agent.Faultf(agent.Refused, "OpenCode was refused: %s; "+
		"check the agent's key, model and base_url, or run `opencode auth login`", message)
}

// retried sorts a failure that the CLI would try again after wait. It tells
// only the provider's message, not the status.
func retried(message string, wait time.Duration) *agent.Fault {
	var fault *agent.Fault
	switch {
	case outOfCredit.MatchString(message):
		return agent.Faultf(agent.Refused, "OpenCode was refused: %s; add credit to the account", message)
	case usageLimit.MatchString(message):
		fault = agent.Faultf(agent.Limited, "OpenCode reached a usage limit: %s", message)
	default:
		fault = agent.Faultf(agent.Unavailable, "OpenCode got no answer: %s", message)
	}
	if wait > ownBackoff {
		fault.RetryAfter = wait.Round(time.Second)
	}
	return fault
}
