package config

import (
	"io"
	"strconv"
	"text/template"

	"github.com/belay/belay/internal/task"
)

// Go's quoting is also YAML's, so any command survives it.
var repoFile = template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(`# Belay's settings for this repository. Every key is optional.

# Readies a fresh checkout for the agents and the checks.
{{with .Setup}}setup: {{quote .}}{{else}}# setup: npm ci{{end}}

# Belay runs these itself, and delivers only work that passes them all.
# A check may also have dir, paths (it runs only when those change) and timeout.
{{with .Checks}}checks:
{{- range .}}
  - name: {{quote .Name}}
    run: {{quote .Run}}
{{- with .Dir}}
    dir: {{quote .}}
{{- end}}
{{- with .Paths}}
    paths:
{{- range .}}
      - {{quote .}}
{{- end}}
{{- end}}
{{- end}}
{{- else}}# None were found, so name your own.
# checks:
#   - {name: test, run: make test}
{{- end}}

# Untracked files that a task needs. They are never committed.
# copy: [.env]

# Files that change only by an approved exception, as tests and CI files do.
# protect: ["deploy/**"]

# A repository can lower a spending cap, but not raise one.
# limits: {max_rounds: 8, budget_usd: 10, check_timeout: 30m}
`))

// WriteRepoFile writes a commented belay.yaml that sets the suite.
func WriteRepoFile(w io.Writer, suite task.Suite) error { return repoFile.Execute(w, suite) }
