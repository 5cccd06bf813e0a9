package forge

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
)

// DefaultPoll is how often a watcher looks, unless the forge's entry says.
const DefaultPoll = time.Minute

// Client is a Forge with its settings, and with what Belay does alike on all of them.
type Client struct {
	Forge
	Site
	Poll time.Duration
	// Bots are the accounts without write access whose comments a watcher acts on.
	Bots  []string
	Token Token
}

// Token is a forge's secret.
type Token struct {
	Value string
	// Renewal tells a person how to replace it, as in "renew GITEA_TOKEN".
	Renewal string
}

// String keeps the value out of a log.
func (Token) String() string { return "[redacted]" }

// Redact removes the token, which is in no variable when gh has supplied it.
func (c *Client) Redact(text string) string {
	if c.Token.Value == "" {
		return text
	}
	return strings.ReplaceAll(text, c.Token.Value, c.Token.String())
}

// Quote is the package's Quote, without the token.
func (c *Client) Quote(text string) string { return Quote(c.Redact(text)) }

// Displayed returns the text that the page shows of some Markdown.
func (c *Client) Displayed(markdown string) (string, error) {
	return new(Dropped).displayed(markdown, c.drawn()...)
}

func (c *Client) drawn() []string {
	if c.Kind == "gitlab" {
		return []string{"plantuml", "c4plantuml", "graphviz", "json:table", "glql"}
	}
	return nil
}

// Explain words the error of a call for a person, with its fix and without the token.
// The result is still an *Error if err was one, and nil if err is.
func (c *Client) Explain(doing string, err error) error {
	fix := ""
	switch {
	case err == nil:
		return nil
	case HasStatus(err, http.StatusUnauthorized):
		fix = "; the token is wrong or has expired, so " + c.Token.Renewal
	case HasStatus(err, http.StatusForbidden, http.StatusNotFound):
		fix = "; check the remote, and that the token may read the contents and issues and write pull requests there"
	}
	worded := fmt.Errorf("cannot %s on %s: %s%s", doing, c.Host, task.Clip(c.Redact(err.Error()), task.MaxSummary), fix)
	if cause, ok := errors.AsType[*Error](err); ok {
		return &Error{Status: cause.Status, RetryAt: cause.RetryAt, Err: worded}
	}
	return worded
}

// PushFix says how git comes to push here without a prompt. Belay never gives git the token.
func (s Site) PushFix() string {
	const need = "git must be able to push without a prompt, "
	if s.Kind == "github" {
		return need + "which gh auth setup-git or an ssh agent sees to"
	}
	return need + "so use ssh with an agent, or set credential.helper and push once by hand, with a token as the password"
}
