package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/task"
)

// vetBase reports whether the base is the user's own code. One that a calling agent has named
// is so only if the default branch has it, and it must leave the checks as they would be without.
func (v *verification) vetBase(ctx context.Context, c Change, suite task.Suite) (own bool, err error) {
	if !v.Delegated || v.Base == "" {
		return true, nil
	}
	unasked := *v
	unasked.Base = ""
	usual, err := unasked.findChange(ctx)
	if err != nil {
		return false, errors.New("a calling agent's base is held to the default branch's checks, and no such branch was found; ask the user to run belay verify")
	}
	cfg, err := v.settingsAt(ctx, usual.Base)
	if err != nil {
		return false, err
	}
	usualSuite, errSuite := v.suiteAt(ctx, usual.Base, cfg)
	usualFile, errUsual := v.repo.ReadSettings(ctx, usual.Base, config.RepoFile)
	file, errFile := v.repo.ReadSettings(ctx, c.Base, config.RepoFile)
	if err := errors.Join(errSuite, errUsual, errFile); err != nil {
		return false, err
	}
	if !bytes.Equal(file, usualFile) || !reflect.DeepEqual(suite, usualSuite) {
		return false, fmt.Errorf("the base %s has other checks or another %s than %s, and only a person may choose the checks; leave base out, or ask the user to run belay verify",
			c.BaseRef, config.RepoFile, usual.BaseRef)
	}
	own, err = v.repo.Contains(ctx, usual.Base, c.Base)
	if !own {
		v.note("The base has commits that %s lacks. They were not judged, and the sandbox did not take them for the user's own code.", usual.BaseRef)
	}
	return own, err
}
