# SETUP takes flags for `activeroute setup`, as in: make setup SETUP='--device cuda --prefix /opt/activeroute'
SETUP ?=
DEMO_ADDRESS ?= 127.0.0.1:50051
PREFIX ?= $(HOME)/.local
BUILD_FLAGS ?= -trimpath
COMMIT = $(shell git describe --tags --long --always --dirty --abbrev=12 2>/dev/null)
RELEASE = activeroute-$(COMMIT)-linux-$(shell go env GOARCH)
TOOL = go tool -modfile=tools/go.mod
# The search kernel's workers share no writable memory, and would be many times slower under the race detector.
RACE = -race -gcflags=$(shell go list ./refine/kernel)=-race=false
RACE_SKIPPED = Outperforms|Learns|CloseToRefine|EdgeCase|AnyMix|DegenerateFleets|AnyUnit|ExtremeLearningRate|MatrixLarger|GzipBomb

.PHONY: all build setup demo install dist test test-cuda test-race test-e2e test-all lint kernels proto web soak sweep

all: setup

build:
	go build $(BUILD_FLAGS) -ldflags '-X main.commit=$(COMMIT)' -o bin/activeroute ./cmd/activeroute

setup: build
	bin/activeroute setup $(SETUP)

demo: setup
	@data=$$(mktemp -d); bin/activeroute serve --listen $(DEMO_ADDRESS) --data $$data & server=$$!; \
	trap 'kill $$server 2>/dev/null; wait; rm -r $$data' EXIT; trap 'exit 0' INT; \
	bin/activeroute solve examples/town.vrp --time-limit 3s --server $(DEMO_ADDRESS) || exit; \
	if [ -t 0 ] && [ -t 1 ]; then echo "The dashboard is at http://$(DEMO_ADDRESS)/ until you press Enter."; read -r line; \
	else echo "The dashboard is at http://$(DEMO_ADDRESS)/ while bin/activeroute serve runs."; fi

install: build
	install -D bin/activeroute $(DESTDIR)$(PREFIX)/bin/activeroute

dist: build
	mkdir -p dist
	git ls-files README.md CHANGELOG.md docs examples deploy 'proto/*.proto' | \
		tar --create --gzip --file dist/$(RELEASE).tar.gz --owner 0 --group 0 --transform 's,^,$(RELEASE)/,' bin/activeroute --files-from -

test: setup
	go test -timeout 20m ./...

test-cuda: setup
	scripts/test-cuda.sh

test-all: test test-race test-e2e

# Tests of numerical results and of large inputs are slow here, and add no concurrency to that of the others.
test-race: setup
	go test $(RACE) -skip '$(RACE_SKIPPED)' ./torch/... ./server ./activesearch
	go test $(RACE) -run 'TimeLimit' ./refine

# Also needs what scripts/environment.yml lists.
test-e2e: setup web/node_modules
	go test -count 1 -tags e2e ./e2e
	go test -C deploy -count 1 ./...
	scripts/test-clients.sh
	npm --prefix web test

lint:
	go vet -tags e2e,fibers,nvrtc ./...
	$(TOOL) golangci-lint run
	cd deploy && $$(cd .. && $(TOOL) -n golangci-lint) run
	$(TOOL) buf lint
	$(TOOL) buf format --diff --exit-code

kernels:
	go generate ./model/kernel ./refine/kernel

proto:
	$(TOOL) buf generate

# Rebuilds the dashboard, whose result is committed so that Go alone builds the binary. It needs Node.js.
web: web/node_modules
	$(TOOL) buf generate --template web/buf.gen.yaml
	npm --prefix web run check
	npm --prefix web run build

web/node_modules: web/package-lock.json
	npm --prefix web ci
	touch $@

soak: setup
	go test ./server -run Soak -soak -v -timeout 1h
	go test -tags e2e ./e2e -run 'Soak|Cluster' -soak -jobs 1000 -kills 20 -v -timeout 1h
	go test -tags e2e ./e2e -run MatchesModel -model-operations 10000 -model-kills 100 -model-keep 20s -v -timeout 2h

sweep: setup
	go test -count 1 -tags e2e ./e2e -run Sweep -sweep $(CURDIR)/docs/results/sweep.csv -v -timeout 1h
