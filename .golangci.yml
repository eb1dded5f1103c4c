version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert, unparam, forbidigo]
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      - path: (^internal/(proctree|harness|e2e|bench|soak)/|_test\.go$)
        linters: [forbidigo]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(syscall|unix)\.(Kill|Tgkill|PidfdSendSignal)$|^os\.Process\.(Kill|Signal)$
          msg: only proctree signals processes
    depguard:
      rules:
        sdk:
          files: ["!**/internal/stdio/**", "!**/internal/server/**", "!**/internal/host/**", "!**/internal/proxy/**", "!$test"]
          deny:
            - pkg: github.com/modelcontextprotocol/go-sdk
              desc: only stdio, server, host and proxy know the SDK
        leaves:
          files: ["**/internal/frame/*", "**/internal/capture/*", "**/internal/picture/*", "**/internal/proctree/*", "**/internal/rpcline/*", "**/internal/names/*", "**/internal/peek/*", "!$test"]
          deny:
            - pkg: amkernel/
              desc: a leaf imports nothing of ours
        direction:
          files: ["**/internal/kernel/*", "**/internal/scheduler/*", "**/internal/artifact/*", "**/internal/result/*", "**/internal/ticket/*", "!$test"]
          deny:
            - pkg: amkernel/internal/server
              desc: imports point from the wire towards Python
            - pkg: amkernel/internal/stdio
              desc: imports point from the wire towards Python
            - pkg: amkernel/internal/host
              desc: imports point from the wire towards Python
formatters:
  enable: [gofmt]
