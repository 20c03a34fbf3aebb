version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - forbidigo
    - lll
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    forbidigo:
      forbid:
        - pattern: ^(os\.RemoveAll|filepath\.Walk(Dir)?)$
          msg: it crosses mount points; use host.RemoveAll or host.Walk
    lll:
      line-length: 140
      tab-width: 4
  exclusions:
    rules:
      # These work only in directories that they have just made.
      - path: (_test\.go$|internal/(fetch|lab)/|scripts/|internal/host/mounts\.go$)
        linters: [forbidigo]
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
