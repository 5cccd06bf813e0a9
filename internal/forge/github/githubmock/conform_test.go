package githubmock_test

import (
	"testing"

	"github.com/belay/belay/internal/forge/forgetest"
)

func TestConform(t *testing.T) {
	forgetest.Conform(t, newServer(t))
}
