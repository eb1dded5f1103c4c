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
          files: ["!**/internal/mcp/stdio/**", "!**/internal/mcp/server/**", "!**/internal/mcp/streamable/*", "!**/internal/share/host/**", "!**/internal/proxy/**", "!**/internal/reach/*", "!$test"]
          deny:
            - pkg: github.com/modelcontextprotocol/go-sdk
              desc: only stdio, streamable, server, host, proxy and reach know the SDK
        leaves:
          files: ["**/internal/run/frame/*", "**/internal/output/capture/*", "**/internal/output/picture/*", "**/internal/system/proctree/*", "**/internal/mcp/rpcline/*", "**/internal/system/names/*", "**/internal/system/files/*", "!$test"]
          deny:
            - pkg: amkernel/
              desc: a leaf imports nothing of ours
        direction:
          files: ["**/internal/run/kernel/*", "**/internal/run/scheduler/*", "**/internal/output/artifact/*", "**/internal/output/reply/*", "**/internal/mcp/ticket/*", "!$test"]
          deny:
            - pkg: amkernel/internal/mcp/server
              desc: imports point from the wire towards Python
            - pkg: amkernel/internal/mcp/stdio
              desc: imports point from the wire towards Python
            - pkg: amkernel/internal/share/host
              desc: imports point from the wire towards Python
formatters:
  enable: [gofmt]
