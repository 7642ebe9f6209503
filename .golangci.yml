version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    gocritic:
      disabled-checks:
        - appendAssign
        - ifElseChain
  exclusions:
    presets:
      # Unchecked errors from Close, Flush, Remove and printing.
      - std-error-handling
    rules:
      # "GET" and 404 read better in a test's table than their constants.
      - path: _test\.go
        linters: [usestdlibvars]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
