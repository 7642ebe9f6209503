CONTROLLER_GEN_VERSION := 0.23.0
CONTROLLER_GEN         := $(CURDIR)/.cache/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
GENERATE               := go run ./pkg/internal/gen -controller-gen '$(CONTROLLER_GEN)'
KUBERNETES_HOME        := $(CURDIR)/.cache/kubernetes

.PHONY: generate kubernetes fresh-crds controller-gen

generate: controller-gen ## Regenerate the schemas, the reference page, the CRDs and the lists of kinds in the roles
	go generate ./...
	$(GENERATE)

fresh-crds: controller-gen
	$(GENERATE) -check

controller-gen:
	@test -x '$(CONTROLLER_GEN)' && exit; \
	echo "Installing controller-gen $(CONTROLLER_GEN_VERSION) into .cache (once)"; \
	GOBIN="$$(dirname '$(CONTROLLER_GEN)')" go install sigs.k8s.io/controller-tools/cmd/controller-gen@v$(CONTROLLER_GEN_VERSION)

# Installs the programs for pkg/internal/test/testbed/kube, which also looks for them in .cache and on PATH.
kubernetes:
	@usable() { for program in kube-apiserver kubectl etcd; do \
		command -v $$program >/dev/null || test -x '$(KUBERNETES_HOME)'/bin/$$program || return; \
	done; }; \
	usable && exit; \
	$(call conda-install,$(KUBERNETES_HOME),kubernetes-server kubernetes-client etcd); \
	echo "Put kube-apiserver, kubectl and etcd on PATH, or install micromamba to have them fetched" >&2; exit 1
