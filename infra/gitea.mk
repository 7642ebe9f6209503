GITEA_HOME := $(CURDIR)/.cache/gitea

.PHONY: gitea

# The program that pkg/internal/test/testbed/gitea runs. It looks in the same two places.
gitea:
	@usable() { command -v gitea >/dev/null || test -x '$(GITEA_HOME)/bin/gitea'; }; \
	usable && exit; \
	for conda in micromamba mamba conda; do \
		command -v $$conda >/dev/null || continue; \
		echo "Installing Gitea into .cache (once)"; \
		rm -rf '$(GITEA_HOME)'; \
		$$conda create --yes --quiet --prefix '$(GITEA_HOME)' --override-channels --channel conda-forge gitea && usable && exit; \
	done; \
	echo "Put gitea on PATH, or install micromamba to have it fetched" >&2; exit 1
