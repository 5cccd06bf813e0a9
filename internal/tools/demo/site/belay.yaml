checks:
  - {name: test, run: sh test.sh}
