//go:build acceptance

package tests

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/task"
)

// explore runs belay demo --explore, and returns a user of its home, who is in its folder.
func (u *user) explore() (explorer *user, progress string) {
	u.t.Helper()
	out, progress := u.shell(`TMPDIR="$WORK" belay demo --explore --json`)
	var left struct{ URL, Home, Dir string }
	if err := json.Unmarshal([]byte(out), &left); err != nil || !strings.HasPrefix(left.URL, "http://127.0.0.1:") {
		u.t.Fatalf("%v: %s", err, out)
	}
	env := slices.DeleteFunc(slices.Clone(u.env), func(v string) bool { return strings.HasPrefix(v, "BELAY_HOME=") })
	explorer = &user{t: u.t, dir: left.Dir, env: append(env, "BELAY_HOME="+left.Home)}
	u.t.Cleanup(func() {
		if err := stopService(explorer.env); err != nil {
			u.t.Error(err)
		}
	})
	return explorer, progress
}

// statusOf reads the status document that a command prints.
func (u *user) statusOf(command string) (status task.Status) {
	u.t.Helper()
	out, _ := u.shell(command + " --json")
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		u.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return status
}

func TestTheDemoLeavesAHomeToExplore(t *testing.T) {
	u := newUser(t)
	const ownFiles = "find home user repo -type f | sort && cat user/.gitconfig"
	before, _ := u.shell(ownFiles)
	explorer, progress := u.explore()

	for id, want := range map[string]task.State{
		"commas": task.Done, "discounts": task.Done, "pages": task.Done, "replay": task.Running, "tax": task.Waiting, "refunds": task.Waiting,
	} {
		if got := explorer.statusOf("belay status " + id).State; got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
	if s := explorer.statusOf("belay status discounts"); len(s.Result.Flags) != 1 || len(s.Amendments) != 1 || s.Result.Stat.Files != 4 {
		t.Errorf("discounts has the flags %v, the amendments %v and %s", s.Result.Flags, s.Amendments, s.Result.Stat)
	}

	// The model still answers, with or without a script for the task.
	explorer.shell(`belay decide refunds approve && belay wait refunds && git -C shop show belay/refunds:refund.sh`)
	explorer.shell(`belay run "Add a loyalty card" --repo shop --id card && git -C shop show belay/card:notes/card.sh`)

	settings, _ := explorer.shell("cat home/config.yaml")
	model := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(settings)
	_, removal, _ := strings.Cut(progress, "Remove it all")
	u.shell(removal)
	if _, err := os.Stat(filepath.Join(explorer.dir, "shop")); !os.IsNotExist(err) {
		t.Errorf("%s left the demo: %v", removal, err)
	}
	deadline := time.Now().Add(time.Minute)
	for now := range time.Tick(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", model)
		if err != nil {
			break
		}
		_ = conn.Close()
		if now.After(deadline) {
			t.Fatal("the model outlives the demo's folder")
		}
	}
	if after, _ := u.shell(ownFiles); after != before {
		t.Errorf("the user's own files were\n%s\nand are\n%s", before, after)
	}
}
