package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/sys/lazy"
)

// event is an entry of an issue's timeline. A new body makes none.
type event struct {
	Type, Body string
	User       *sdk.User
	Label      *sdk.Label
	Created    time.Time `json:"created_at"`
	Updated    time.Time `json:"updated_at"`
}

func (e event) sets(label string) bool {
	return e.Type == "label" && e.Body == "1" && e.Label != nil && strings.EqualFold(e.Label.Name, label)
}

func (s *server) Labelling(ctx context.Context, repo forge.Repo, number int, label string) (forge.Labelling, error) {
	// Without a page it comes whole. Pages would be filtered, and an empty one could hide the rest.
	events, err := get[[]event](ctx, s, fmt.Sprintf("%s/issues/%d/timeline", repoPath(repo), number))
	if err != nil {
		return forge.Labelling{}, err
	}
	var since []event
	for i, e := range events {
		if e.sets(label) {
			since = events[i:]
		}
	}
	if since == nil {
		return forge.Labelling{}, nil
	}
	l := forge.Labelling{By: user(since[0].User), At: since[0].Created}
	l.Editors, err = s.bodyEditors(ctx, repo, number, l.At)
	if refused, ok := errors.AsType[*forge.Error](err); ok && !refused.Passing() {
		l.Editors, err = s.possibleEditors(ctx, repo, number, since)
	}
	if err != nil {
		return forge.Labelling{}, err
	}
	for _, e := range since {
		if e.Type == "change_title" {
			l.Editors = append(l.Editors, user(e.User))
		}
	}
	return l, nil
}

// revision is an entry of the menu "edited" on an issue's page. Its Name is HTML.
type revision struct {
	Name  string
	Value int64
}

var revisionName = lazy.Compile(`<strong>([\w.-]+)[ <].* datetime="([^"]+)"`)

// bodyEditors reads the history that the issue's page shows, which the API lacks. Pages take no
// token, so this is refused unless the repository is public.
func (s *server) bodyEditors(ctx context.Context, repo forge.Repo, number int, since time.Time) ([]forge.User, error) {
	history, err := get[struct{ Results []revision }](ctx, s, fmt.Sprintf("%s/issues/%d/content-history/list?comment_id=0", pagePath(repo), number))
	return editorsSince(history.Results, since), err
}

// editorsSince counts a revision that it cannot read as one by an unnamed editor.
func editorsSince(history []revision, since time.Time) []forge.User {
	slices.SortFunc(history, func(a, b revision) int { return cmp.Compare(a.Value, b.Value) })
	var editors []forge.User
	// The first is the text with which the issue was opened.
	for _, r := range history[min(1, len(history)):] {
		match := revisionName.FindStringSubmatch(r.Name)
		if match == nil {
			editors = append(editors, forge.User{})
		} else if at, err := time.Parse(time.RFC3339, match[2]); err != nil || !at.Before(since) {
			editors = append(editors, forge.User{Login: match[1]})
		}
	}
	return editors
}

// possibleEditors does without the history. Only writers and the author can edit, so only a
// stranger's issue is in doubt. All that an edit leaves is the time of the issue's last change,
// which any later event covers. A writer's event is believed. A stranger's may be meant to cover
// one, and a comment by the token's account may be Belay's own report of one.
func (s *server) possibleEditors(ctx context.Context, repo forge.Repo, number int, since []event) ([]forge.User, error) {
	i, err := s.Issue(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	if may, err := s.MayWrite(ctx, repo, i.Author); may || err != nil {
		return nil, err
	}
	me, err := s.Me(ctx)
	if err != nil {
		return nil, err
	}
	unnamed := []forge.User{{}}
	var explained time.Time
	writers := map[forge.User]bool{}
	for _, e := range since {
		by := user(e.User)
		if !writers[by] {
			if writers[by], err = s.MayWrite(ctx, repo, by); err != nil {
				return nil, err
			}
		}
		if !writers[by] || e.Type == "comment" && (by == me || me == forge.User{}) {
			return unnamed, nil
		}
		explained = slices.MaxFunc([]time.Time{explained, e.Created, e.Updated}, time.Time.Compare)
	}
	// An event and its issue are stamped one after the other, in whole seconds.
	if i.Updated.After(explained.Add(time.Second)) {
		return unnamed, nil
	}
	return nil, nil
}
