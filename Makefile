export CGO_ENABLED := 0

VERSION     ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PKGS        ?= ./...
TESTFLAGS   ?=
TIMEOUT     ?= 30m
BROKERFLAGS ?= --functions
ROUTES      ?= broker proxy balancer
VERSIONS    ?= 3.0.7 4.2.4 5.0.1

MODULE      := github.com/pulsync/pulsync
SET_VERSION  = -X $(MODULE)/pkg/internal/base/version.Version=$(VERSION)

# Every test that needs a broker or another program is below pkg/internal/test.
UNIT_SUITE    = $(filter-out $(MODULE)/pkg/internal/test/%,$(shell go list $(PKGS)))
BROKER_SUITE := ./pkg/internal/test/acceptance ./pkg/internal/test/conformance
SOAK_SUITE   := ./pkg/internal/test/connecttest ./pkg/internal/test/crashtest ./pkg/internal/test/exporttest ./pkg/internal/test/faulttest ./pkg/internal/test/impacttest ./pkg/internal/core/plan ./pkg/internal/source/load
LINT_VERSION := 2.12.2
LINT_HOME    := $(CURDIR)/.cache/golangci-lint-$(LINT_VERSION)
LAUNCH       := .cache/bin/launch

# The race detector needs a C compiler. A race ends the program, so that a test sees it in a child process too.
# With cgo the Pulsar client compiles zstd, which takes a minute if optimised.
RACE_ENV := env CGO_ENABLED=1 CGO_CFLAGS=-O0 GORACE='halt_on_error=1 atexit_sleep_ms=0 suppressions="$(CURDIR)/infra/races.txt"'
# make lint runs vet.
GO_TEST   = $(if $(RACE),$(RACE_ENV) go test -race,go test) -vet=off -count=1

# $(call conda-install,folder,packages) installs from conda-forge, and ends the recipe once its shell function "usable" succeeds.
conda-install = for conda in micromamba mamba conda; do \
		command -v $$conda >/dev/null || continue; \
		echo "Installing $(2) into .cache (once)"; \
		rm -rf '$(1)'; \
		$$conda create --yes --quiet --prefix '$(1)' --override-channels --channel conda-forge $(2) && usable && exit; \
	done

# $(call install-tool,folder,program,conda packages,Go package) installs a program into folder/bin from conda-forge, or else compiles it.
install-tool = usable() { test -x '$(1)/bin/$(2)'; }; \
	usable && exit; \
	$(call conda-install,$(1),$(3)); \
	echo "Compiling $(4) into .cache (once)"; \
	GOBIN='$(1)/bin' go install $(4)

.DEFAULT_GOAL := help

.PHONY: help build unit test soak test-versions test-cluster broker cluster demo lint clean launcher linter

include $(sort $(wildcard infra/*.mk))

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/pulsync
	go build -ldflags '$(SET_VERSION)' -o bin/pulsync ./functions/pulsync

unit: ## Run the tests that need only Go
	@go test -vet=off $(TESTFLAGS) $(UNIT_SUITE)
	@go test -vet=off -run '^TestTable' ./pkg/internal/test/conformance

test: launcher kubernetes helm lambda-tools gitea promtool ## Test against a fresh Pulsar broker (RACE=1 PKGS=./pkg/... TESTFLAGS='-run Name -v')
	$(LAUNCH) run $(BROKERFLAGS) -- $(GO_TEST) -timeout $(TIMEOUT) $(TESTFLAGS) $(PKGS)

soak: launcher ## Run the tests of crashes, faults, failovers and random histories at their full size
	$(LAUNCH) run $(BROKERFLAGS) -- $(GO_TEST) -tags soak -timeout 2h $(TESTFLAGS) $(SOAK_SUITE)
	@# The cluster's tests run alone, because beside the others its brokers would lose their sessions for lack of processor time.
	$(LAUNCH) run-cluster -- $(GO_TEST) -tags soak -timeout 2h $(TESTFLAGS) ./pkg/internal/test/clustertest

test-versions: launcher ## Run the broker suite on other versions of Pulsar (VERSIONS='3.0.7 5.0.1')
	@for version in $(VERSIONS); do \
		PULSYNC_TEST_PULSAR_VERSION=$$version $(LAUNCH) run $(BROKERFLAGS) -- $(GO_TEST) -timeout 30m $(TESTFLAGS) $(BROKER_SUITE) || \
			failed="$$failed $$version"; \
	done; \
	test -z "$$failed" || { echo "Failed on Pulsar$$failed" >&2; exit 1; }

test-cluster: launcher ## Run the broker suite on three brokers, by each route (ROUTES='broker proxy balancer')
	@for route in $(ROUTES); do \
		echo "Route: $$route"; \
		PULSYNC_TEST_ROUTE=$$route $(LAUNCH) run-cluster --proxy-tls $(BROKERFLAGS) -- $(GO_TEST) -timeout 1h $(TESTFLAGS) $(BROKER_SUITE) || \
			failed="$$failed $$route"; \
	done; \
	test -z "$$failed" || { echo "Failed by the route$$failed" >&2; exit 1; }

broker: launcher ## Run a broker until Ctrl-C, and print the exports that point go test at it
	@$(LAUNCH) broker --keep --exports $(BROKERFLAGS)

cluster: launcher ## Run a cluster of three brokers until Ctrl-C, and print the exports that point go test at it
	@$(LAUNCH) cluster --keep --exports $(BROKERFLAGS)

demo: build launcher ## Show pulsync at work on a throwaway broker
	@go build -o .cache/bin/ ./pkg/internal/test/testbed/demo ./examples/subscriber
	@$(LAUNCH) run -- .cache/bin/demo

lint: export PATH := $(LINT_HOME)/bin:$(PATH)
# golangci-lint caches findings with absolute paths, and misses their nolint comments if those paths are gone.
# Each location of the checkout therefore has its own cache.
lint: export GOLANGCI_LINT_CACHE := $(LINT_HOME)/cache$(CURDIR)
lint: linter lint-template lint-release lint-workflows ## Check the workflows, the release and formatting, then run go vet and golangci-lint
	@unformatted=$$(find . -name '.?*' -prune -o -name testdata -prune -o -name '*.go' -exec gofmt -l {} +) || exit; \
	test -z "$$unformatted" || { echo "Run gofmt -w on:"; echo "$$unformatted"; exit 1; } >&2
	go vet -tags soak,pin $(PKGS)
	env golangci-lint run --build-tags soak,pin $(PKGS)

clean: ## Delete binaries and everything downloaded, Pulsar included
	rm -rf bin .cache

launcher:
	@go build -o $(LAUNCH) ./infra/launch

# "golangci-lint linters" fails on a version 1, or on a build whose Go is older
# than go.mod's. conda-forge's binary arrives in seconds; compiling takes minutes.
linter:
	@usable() { env golangci-lint linters >/dev/null 2>&1; }; \
	usable && exit; \
	$(call conda-install,$(LINT_HOME),golangci-lint=$(LINT_VERSION)); \
	echo "Compiling golangci-lint $(LINT_VERSION) into .cache (once)"; \
	rm -rf '$(LINT_HOME)'; \
	GOBIN='$(LINT_HOME)/bin' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
