# Outside programs come from conda-forge, pinned, into this ignored folder.
TOOLS := $(CURDIR)/.tools
GOLANGCI_LINT := golangci-lint=2.12.2
HELM := kubernetes-helm=4.2.0
KUBERNETES_TOOLS := kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 $(HELM)
TERRAFORM_TOOLS := opentofu=1.11.5 terraform-provider-google=7.33.0 terraform-provider-azurerm=4.74.0
GCLOUD := google-cloud-sdk=588.0.0
AWS_TOOLS := awscli=2.36.47 moto=5.1.22 terraform-provider-aws=6.46.0
LINT := "$(TOOLS)/golangci-lint/bin/golangci-lint" run
# The linter's cache holds absolute paths, so a shared one would report files of another checkout.
export GOLANGCI_LINT_CACHE := $(HOME)/.cache/golangci-lint-checkouts$(CURDIR)
CONTROLLER_GEN := .tools/bin/controller-gen
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# A tagged commit has its tag, and any other is a pre-release of the chart's version.
VERSION ?= $(shell git describe --tags --exact-match --dirty 2>/dev/null || \
	echo "$$(sed -n 's/^version: //p' deploy/chart/Chart.yaml)-g$$(git describe --always --dirty --exclude='*')")

.PHONY: build dist test race test-gcloud test-aws test-upstream record-upstream bench-upstream test-live sweep histories edits mutants fuzz soak bench tools generate lint

build:
	go build -o bin/ballast ./cmd/ballast

dist:
	scripts/install-tool "$(TOOLS)" $(HELM)
	scripts/dist "$(VERSION)" "$(TOOLS)/kubernetes-helm/bin/helm" $(PLATFORMS)

# make lint has the checks of go vet, so the tests do not repeat them.
test: tools
	go test -vet=off -timeout 60m ./...
	@test -d ../shared/testdata || echo "Skipped: the suites that need third-party manifests and recordings (see docs/testing.md)."

# The race detector is slow, so of the two largest suites it gets the tests in which much happens at once.
RACE := GORACE=atexit_sleep_ms=0 go test -vet=off -race -short -timeout 30m
RACED := Watch|Wait|Interrupt|UnderTraffic|Two|Sync|Histories|OneFailure|Following|DrainOutlasts|DrainHoldsUp|SharedPool|TestExamples
race: tools
	$(RACE) $$(go list ./... | grep -v -e /internal/cli$$ -e /internal/conformance$$)
	$(RACE) -run '$(RACED)' ./internal/cli ./internal/conformance

# gcloud is a 1 GB install, so make test leaves it out.
test-gcloud:
	scripts/install-tool "$(TOOLS)" $(GCLOUD)
	go test -tags long -timeout 30m ./internal/cli -run '^TestGcloud$$'

# AWS's tools are a 2 GB install, so make test leaves them out too.
test-aws: tools
	for package in $(AWS_TOOLS); do scripts/install-tool "$(TOOLS)" $$package || exit 1; done
	go test -tags long -timeout 30m ./internal/cli -run '^TestAWS'

# Upstream's providers are a module of their own, since they need other versions of the clouds' SDKs.
# They take long to compile, so the one package that imports them is linted here.
test-upstream: tools build bin/upstream
	scripts/install-tool "$(TOOLS)" $(GOLANGCI_LINT)
	cd test/upstream && $(LINT) ./controller
	go test -C test/upstream -count 1 -timeout 30m .

record-upstream: tools build bin/upstream
	go test -C test/upstream -count 1 -timeout 30m -parallel 4 -run '^TestRecord$$' -record

bench-upstream: tools build bin/upstream
	go test -C test/upstream -count 1 -timeout 1h -run '^TestFigures$$' -figures

bin/upstream: test/upstream/go.mod $(wildcard test/upstream/controller/*.go)
	go build -C test/upstream -ldflags '-s -w' -o "$(CURDIR)/$@" ./controller

# The test binary runs by itself, so that Ctrl-C leaves it the time to clean up.
test-live:
	@test -n "$(CLOUD)" || { echo "Name a file with a Cloud: make test-live CLOUD=file" >&2; exit 1; }
	go test -tags long -c -o bin/conformance.test ./internal/conformance
	bin/conformance.test -test.v -test.run "^TestLive\$$/$$SCENARIO" -live "$(CLOUD)" $(if $(VMS),-live-vms "$(VMS)") -live-addresses "$(ADDRESSES)"

sweep:
	go test -count 1 -timeout 8h ./internal/conformance -run '^TestCrashSweep$$/^($(or $(ON),.*))$$' -sweep-share $(or $(SHARE),1)

histories:
	go test -count 1 -timeout 8h ./internal/conformance -run '^TestRandomHistories$$' -histories $(or $(HISTORIES),10000)

edits:
	go test -count 1 -timeout 3h ./internal/conformance -run '^TestRandomEdits$$' -histories $(or $(HISTORIES),1000)

mutants:
	go test -count 1 -timeout 1h ./internal/conformance -run '^TestMutantsAreCaught$$' -v -mutants

# go test -fuzz would also instrument the clouds' SDKs, which input never reaches.
fuzz:
	go test -c -o bin/fuzz.test -gcflags=./...=-d=libfuzzer .
	bin/fuzz.test -test.run '^$$' -test.fuzz FuzzInput -test.fuzztime 2m -test.fuzzminimizetime 1x -test.fuzzcachedir bin/fuzz-corpus

soak: tools
	go test -tags long -count 1 -timeout 1h ./internal/controller -run '^TestSoak$$' -v -soak $(or $(SOAK),10m)
	go test -tags long -count 1 -timeout 1h ./internal/cli -run '^TestWatchSoak$$' -v -soak $(or $(SOAK),10m)

bench: tools build
	go test -tags long -c -o bin/ ./internal/conformance ./internal/cli
	@printf '| Work | Measured | Figure | Target | Holds |\n|---|---|---|---|---|\n'
	@(cd internal/conformance && ../../bin/conformance.test -test.run '^TestFigure') >bin/figures.txt || { cat bin/figures.txt; exit 1; }
	@bin/cli.test -test.run '^TestFigure' -figures "$(CURDIR)/bin/ballast" >>bin/figures.txt || { cat bin/figures.txt; exit 1; }
	@grep -v '^PASS$$' bin/figures.txt

tools: $(CONTROLLER_GEN)
	@for package in $(KUBERNETES_TOOLS) $(TERRAFORM_TOOLS); do \
		scripts/install-tool "$(TOOLS)" $$package || { test "$$CI" != true && echo "Skipped: the tests that need $$package."; } || exit 1; \
	done

$(CONTROLLER_GEN): scripts/tools/go.mod
	go build -C scripts/tools -o "$(CURDIR)/$@" sigs.k8s.io/controller-tools/cmd/controller-gen

generate: $(CONTROLLER_GEN)
	BALLAST_UPDATE=generated go test -count 1 -run 'Current$$' ./internal/testing/generated . ./internal/service ./internal/cli ./internal/provider/... ./internal/sandbox/gce

lint:
	@if scripts/install-tool "$(TOOLS)" $(GOLANGCI_LINT); then \
		$(LINT) ./... && cd test/upstream && $(LINT) .; \
	else \
		test "$$CI" != true && echo "Skipped: lint."; \
	fi
