version: "2"

run:
  timeout: 30m
  build-tags: [long]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    funlen:
      lines: 60
      statements: 45
    lll:
      line-length: 140
    gocognit:
      min-complexity: 25
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - (*github.com/gofrs/flock.Flock).Close
    depguard:
      rules:
        api:
          files: ["**/api/**"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery]
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/netrange
        leaves:
          files: ["**/internal/netrange/**", "**/internal/retry/**", "**/internal/contexts/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/ballast/ballast/internal/lists
        input:
          files: ["**/internal/spec/**", "**/internal/service/**", "**/internal/manifest/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/
            - k8s.io/api/
            - k8s.io/apimachinery
            - go.yaml.in/yaml
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/suggest
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/service
        backends:
          files: ["**/internal/provider/backends/**", "**/internal/provider/naming/**", "**/internal/provider/tags/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/retry
        contract:
          files: ["**/internal/provider/*.go", "**/internal/provider/sharing/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/parallel
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/provider/tags
        plan:
          files: ["**/internal/engine/plan/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
        write:
          files: ["**/internal/engine/write/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/contexts
        apply:
          files: ["**/internal/engine/apply/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/contexts
            - github.com/ballast/ballast/internal/transport
            - github.com/ballast/ballast/internal/engine/plan
            - github.com/ballast/ballast/internal/engine/write
        report:
          files: ["**/internal/engine/report/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/parallel
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/terraform
            - github.com/ballast/ballast/internal/engine/plan
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/terraform
            - github.com/ballast/ballast/internal/engine/
        terraform:
          files: ["**/internal/terraform/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/hashicorp/hcl/v2
            - github.com/zclconf/go-cty
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
        providers:
          files: ["**/internal/provider/**"]
          list-mode: lax
          allow:
            - github.com/ballast/ballast/api/v1
            - github.com/ballast/ballast/internal/lists
            - github.com/ballast/ballast/internal/ptr
            - github.com/ballast/ballast/internal/model
            - github.com/ballast/ballast/internal/netrange
            - github.com/ballast/ballast/internal/parallel
            - github.com/ballast/ballast/internal/retry
            - github.com/ballast/ballast/internal/spec
            - github.com/ballast/ballast/internal/provider$
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/provider/naming
            - github.com/ballast/ballast/internal/provider/sharing
            - github.com/ballast/ballast/internal/provider/tags
            - github.com/ballast/ballast/internal/terraform
            - github.com/ballast/ballast/internal/testing/golden
          deny:
            - pkg: github.com/ballast/ballast
              desc: a provider knows the contract, and neither the engine, another provider nor the sandbox
            - pkg: k8s.io
              desc: providers know nothing of Kubernetes
            - pkg: sigs.k8s.io
              desc: providers know nothing of Kubernetes
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/
            - github.com/gofrs/flock
            - github.com/ballast/ballast/internal/sandbox
        registration:
          files: ["**/internal/**", "**/cmd/**", "**/ccm/**", "!**/internal/conformance/**"]
          list-mode: lax
          allow:
            - github.com/ballast/ballast/internal/provider/backends
            - github.com/ballast/ballast/internal/provider/naming
            - github.com/ballast/ballast/internal/provider/sharing
            - github.com/ballast/ballast/internal/provider/tags
          deny:
            - pkg: github.com/ballast/ballast/internal/provider/
              desc: only package ballast lists the drivers
        no-sandbox-in-the-product:
          files: ["$all", "!$test", "!**/internal/cli/**", "!**/internal/sandbox/**", "!**/internal/testing/**"]
          list-mode: lax
          deny:
            - pkg: github.com/ballast/ballast/internal/sandbox
              desc: only the command knows that there is a sandbox
        entry-points:
          files: ["**/internal/cli/**", "**/internal/controller/**", "**/ccm/**"]
          list-mode: lax
          deny:
            - pkg: github.com/ballast/ballast/internal/engine
              desc: an entry point reaches the engine through package ballast
        one-way:
          files: ["**/internal/**", "!$test", "!**/internal/cli/**", "!**/internal/controller/**", "!**/internal/testing/kube/**"]
          list-mode: lax
          deny:
            - pkg: github.com/ballast/ballast$
              desc: package ballast imports the internal ones, not the other way round
            - pkg: github.com/ballast/ballast/internal/cli
              desc: only main imports the command
  exclusions:
    rules:
      # A marker for controller-gen cannot be wrapped.
      - linters: [lll]
        source: "// \\+kubebuilder:"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ballast/ballast]
