// Belay carries a coding task through a git repository and returns a verified branch.
package main

import (
	"os"

	"github.com/belay/belay/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Environ(), cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
