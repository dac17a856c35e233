version: v2
modules:
  - path: proto
  - path: internal/jobs
lint:
  use:
    - STANDARD
