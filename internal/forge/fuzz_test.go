package forge

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func FuzzAddresses(f *testing.F) {
	for _, seed := range []string{"git@github.com:a/b.git", "https://github.com/a/.b/", "ssh://git@ssh.github.com:443/a/b", "https://github.com/a/b/issues/12#c", "#7", "github.com:a/..", "https://github.com.example.com/a/b"} {
		f.Add(seed)
	}
	s := site("github", "https://github.com")
	f.Fuzz(func(t *testing.T, text string) {
		remote, _ := s.RepoAt(text)
		issue, number, err := s.ParseIssue(text)
		if err == nil && number < 1 {
			t.Errorf("the issue's number is %d", number)
		}
		for _, repo := range []Repo{remote, issue} {
			if repo == "" {
				continue
			}
			// Both parts go into the path of a request.
			if owner, name := repo.Split(); url.PathEscape(owner) != owner || url.PathEscape(name) != name || strings.Trim(name, ".") == "" {
				t.Errorf("%q would leave its path", repo)
			}
			if again, _, _ := s.ParseIssue(fmt.Sprintf("https://github.com/%s/issues/1", repo)); again != repo {
				t.Errorf("%q reads back as %q", repo, again)
			}
		}
	})
}
