version: "2"

run:
  build-tags: [acceptance]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cli → starter, worker, service;
    # worker → workflows, activities; activities → the packages under internal.
    # Tests may reach across layers for their set-up.
    depguard:
      rules:
        vocabulary:
          list-mode: lax
          files: ["**/internal/task/*.go", "!$test"]
          allow:
            - github.com/belay/belay/internal/sys/lazy
          deny:
            - {pkg: github.com/belay/belay, desc: task is the bottom layer}
            - {pkg: os, desc: task is pure policy that workflow code calls}
        project:
          list-mode: strict
          files: ["**/internal/project/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/belay/belay/internal/task
          deny:
            - {pkg: os, desc: project is pure policy that workflow code calls}
        workflows:
          list-mode: strict
          files: ["**/workflows/*.go", "!$test"]
          allow:
            - $gostd
            - go.temporal.io/api
            - go.temporal.io/sdk
            - github.com/belay/belay/activities
            - github.com/belay/belay/internal/project
            - github.com/belay/belay/internal/watch$
            - github.com/belay/belay/internal/task
        below-activities:
          list-mode: lax
          files: ["**/internal/**", "**/config/*.go", "!**/internal/cli/**", "!**/internal/service/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: the packages that activities call do not know Temporal}
            - {pkg: github.com/belay/belay/internal/service, desc: imports point down}
        below-worker:
          list-mode: lax
          files: ["**/internal/**", "**/config/*.go", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/belay/belay/activities, desc: imports point down}
            - {pkg: github.com/belay/belay/starter, desc: imports point down}
            - {pkg: github.com/belay/belay/worker, desc: imports point down}
            - {pkg: github.com/belay/belay/workflows, desc: imports point down}
        activities:
          list-mode: lax
          files: ["**/activities/*.go", "!$test"]
          deny:
            - {pkg: github.com/belay/belay/starter, desc: imports point down}
            - {pkg: github.com/belay/belay/worker, desc: imports point down}
            - {pkg: github.com/belay/belay/workflows, desc: imports point down}
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/belay/belay/activities, desc: the CLI reaches a task through starter}
            - {pkg: github.com/belay/belay/workflows, desc: the CLI reaches a task through starter}
        top:
          list-mode: lax
          files: ["$all", "!**/cmd/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/belay/belay/internal/cli, desc: only main imports the CLI}
        server:
          list-mode: lax
          files: ["$all", "!**/internal/service/server/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: only service/server imports Temporal's server}
            - {pkg: github.com/temporalio/ui-server, desc: only service/server imports the Web UI}
        embedding:
          list-mode: lax
          files: ["$all", "!**/cmd/**", "!**/internal/service/main_test.go"]
          deny:
            - {pkg: github.com/belay/belay/internal/service/server, desc: only main links the server}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
