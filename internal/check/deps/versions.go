package deps

import (
	"slices"

	"github.com/Masterminds/semver/v3"
)

// maxVersions is how many other versions of one package are tried.
const maxVersions = 6

// candidates picks releases that are worth a trial, newest first: the last of
// each major version, since conflicts follow those, and then of each minor one.
func candidates(published []string) []string {
	var releases []*semver.Version
	for _, text := range published {
		if v, err := semver.NewVersion(text); err == nil && v.Prerelease() == "" {
			releases = append(releases, v)
		}
	}
	slices.SortFunc(releases, func(a, b *semver.Version) int { return b.Compare(a) })
	var majors, minors, patches []string
	for i, v := range releases {
		switch {
		case i == 0 || v.Major() != releases[i-1].Major():
			majors = append(majors, v.Original())
		case v.Minor() != releases[i-1].Minor():
			minors = append(minors, v.Original())
		default:
			patches = append(patches, v.Original())
		}
	}
	picked := slices.Concat(majors, minors, patches)
	return picked[:min(len(picked), maxVersions)]
}
