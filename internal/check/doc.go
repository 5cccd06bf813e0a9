// Package check finds out how a repository is verified, runs those checks on a
// commit, and judges the result against the base commit.
//
// The three steps stay apart. Detect reads a tree. A Runner executes, and keeps
// what it saw as one observation for each check and commit. Judging is a pure
// function of observations, so a changed exception costs no second run.
package check
