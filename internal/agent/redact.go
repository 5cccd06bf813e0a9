package agent

import (
	"regexp"
	"strings"

	"github.com/belay/belay/internal/proc"
)

// secret matches a variable that holds a credential. A shorter value is a
// placeholder, and would match ordinary words.
var secret = regexp.MustCompile(`^(\w*(?:KEY|TOKEN|SECRET|PASSWORD))=(\S{8,})$`)

// redacted replaces env's credentials with their names. A fault quotes what a
// program or a server said, and ends up in a workflow history.
func (f *Fault) redacted(env proc.Env) *Fault {
	clean := *f
	for _, pair := range env {
		if match := secret.FindStringSubmatch(pair); match != nil {
			clean.Detail = strings.ReplaceAll(clean.Detail, match[2], "$"+match[1])
		}
	}
	return &clean
}
