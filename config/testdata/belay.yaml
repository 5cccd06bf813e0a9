setup: npm ci
checks:
  - {name: test, run: npm test}
  - {name: api, run: go test ./..., dir: api, paths: ["api/**"], timeout: 5m}
copy: [.env]
protect: [Makefile, "ci/**"]
