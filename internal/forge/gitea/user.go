package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
)

// actionsUser is the id of the account that Gitea Actions write with.
const actionsUser = -2

func user(u *sdk.User) forge.User {
	if u == nil {
		return forge.User{}
	}
	return forge.User{Login: u.UserName, ID: u.ID, Bot: u.ID == actionsUser}
}

// author names nobody for a text that was migrated from another forge, which Gitea credits to the one who migrated it.
func author(poster *sdk.User, originalAuthor string) forge.User {
	if originalAuthor != "" {
		return forge.User{}
	}
	return user(poster)
}

func (s *server) Me(ctx context.Context) (forge.User, error) {
	me, err := answer(s.api(ctx).GetMyUserInfo())
	if forge.HasStatus(err, http.StatusForbidden) {
		return forge.User{}, nil
	}
	return user(me), err
}

// MayWrite has to piece the answer together. Gitea tells another's permission only to a
// repository's administrator, and even then leaves out what a team is granted unit by unit.
func (s *server) MayWrite(ctx context.Context, repo forge.Repo, u forge.User) (bool, error) {
	if u.Login == "" {
		return false, nil
	}
	owner, name := repo.Split()
	told, err := answer(s.api(ctx).CollaboratorPermission(owner, name, u.Login))
	if err != nil && !isClosedToUs(err) {
		return false, err
	}
	if told != nil && writes(told.Permission) {
		return true, nil
	}
	may, err := s.isAssignableWriter(ctx, repo, u.Login)
	if isClosedToUs(err) {
		return false, nil
	}
	return may, err
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

type team struct {
	ID         int64
	Permission sdk.AccessMode
	Units      map[string]sdk.AccessMode `json:"units_map"`
}

func (t team) writesCode() bool {
	return t.Permission == sdk.AccessModeAdmin || t.Permission == sdk.AccessModeOwner || writes(t.Units["repo.code"])
}

// isAssignableWriter starts from those to whom an issue can be assigned. They are the writers
// and, in an organisation, also the members of teams that may only read.
func (s *server) isAssignableWriter(ctx context.Context, repo forge.Repo, login string) (bool, error) {
	assignees, err := answer(s.api(ctx).GetAssignees(repo.Split()))
	if err != nil || !slices.ContainsFunc(assignees, func(u *sdk.User) bool { return strings.EqualFold(user(u).Login, login) }) {
		return false, err
	}
	teams, err := get[[]team](ctx, s, repoPath(repo)+"/teams")
	if forge.HasStatus(err, http.StatusMethodNotAllowed) {
		// A person owns it.
		return true, nil
	}
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(teams, func(t team) bool { return !t.writesCode() }) {
		return true, nil
	}
	for _, t := range teams {
		if !t.writesCode() {
			continue
		}
		// Only a team's members and the organisation's owners may ask.
		if _, err := answer(s.api(ctx).GetTeamMember(t.ID, login)); !isClosedToUs(err) {
			return err == nil, err
		}
	}
	owner, _ := repo.Split()
	inOrg, err := answer(s.api(ctx).GetOrgPermissions(owner, login))
	if err != nil {
		return false, fmt.Errorf("ask whether %s owns %s: %w", login, owner, err)
	}
	return inOrg.IsOwner, nil
}
