# What `make test-all` needs beyond Go, C++, curl and Chromium.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - docker-compose
  - grpcio
  - grpcio-tools
  - mypy
  - nodejs=24
  - numpy
  - safetensors
