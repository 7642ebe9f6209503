GITEA_HOME := $(CURDIR)/.cache/gitea

.PHONY: gitea

# Installs Gitea for pkg/internal/test/testbed/gitea, which also looks for it in .cache and on PATH.
gitea:
	@usable() { command -v gitea >/dev/null || test -x '$(GITEA_HOME)/bin/gitea'; }; \
	usable && exit; \
	$(call conda-install,$(GITEA_HOME),gitea); \
	echo "Put gitea on PATH, or install micromamba to have it fetched" >&2; exit 1
