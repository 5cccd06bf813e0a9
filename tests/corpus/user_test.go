package corpus

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/belay/belay/internal/sys/proc"
)

func TestTheUserHasToolchainsAndNothingElse(t *testing.T) {
	theirs, dir := t.TempDir(), t.TempDir()
	for _, name := range []string{".npmrc", ".netrc"} {
		if err := os.WriteFile(filepath.Join(theirs, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	kept := []string{"PATH=/bin", "GOPROXY=off", "npm_config_registry=http://localhost", "SSL_CERT_FILE=/ca.pem"}
	dropped := []string{"HOME=" + theirs, "BELAY_HOME=/state", "ANTHROPIC_API_KEY=made-up", "GOOGLE_API_KEY=made-up", "NO_COLOR=1", "GIT_DIR=/git"}
	got, err := NewUser(dir, slices.Concat(kept, dropped))
	if err != nil {
		t.Fatal(err)
	}
	home := filepath.Join(dir, "user")
	if want := proc.Env(kept).With("HOME="+home, "BELAY_HOME="+filepath.Join(dir, "belay")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, want := range map[string]bool{".npmrc": true, ".netrc": false} {
		if _, err := os.Stat(filepath.Join(home, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
