CONTROLLER_GEN_VERSION := 0.23.0
CONTROLLER_GEN         := $(CURDIR)/.cache/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
GENERATE_CRDS          := go run ./pkg/internal/gen/crd/generate -controller-gen '$(CONTROLLER_GEN)'
KUBERNETES_HOME        := $(CURDIR)/.cache/kubernetes

.PHONY: generate kubernetes fresh-crds controller-gen

generate: controller-gen ## Regenerate the schemas, the reference page and the CRDs
	go generate ./...
	$(GENERATE_CRDS)

fresh-crds: controller-gen
	$(GENERATE_CRDS) -check

controller-gen:
	@test -x '$(CONTROLLER_GEN)' && exit; \
	echo "Installing controller-gen $(CONTROLLER_GEN_VERSION) into .cache (once)"; \
	GOBIN="$$(dirname '$(CONTROLLER_GEN)')" go install sigs.k8s.io/controller-tools/cmd/controller-gen@v$(CONTROLLER_GEN_VERSION)

# The programs that pkg/internal/test/testbed/kube runs. It looks in the same two places.
kubernetes:
	@usable() { for program in kube-apiserver kubectl etcd; do \
		command -v $$program >/dev/null || test -x '$(KUBERNETES_HOME)'/bin/$$program || return; \
	done; }; \
	usable && exit; \
	for conda in micromamba mamba conda; do \
		command -v $$conda >/dev/null || continue; \
		echo "Installing kube-apiserver, kubectl and etcd into .cache (once)"; \
		rm -rf '$(KUBERNETES_HOME)'; \
		$$conda create --yes --quiet --prefix '$(KUBERNETES_HOME)' --override-channels --channel conda-forge \
			kubernetes-server kubernetes-client etcd && usable && exit; \
	done; \
	echo "Put kube-apiserver, kubectl and etcd on PATH, or install micromamba to have them fetched" >&2; exit 1
