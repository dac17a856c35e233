version: v2
plugins:
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go]
    out: .
    opt: module=github.com/activeroute/activeroute
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go-grpc]
    out: .
    opt: module=github.com/activeroute/activeroute
  - local: [go, run, ./internal/protoc-gen-openapi]
    out: .
    strategy: all
