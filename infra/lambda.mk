# AWS Lambda: the targets that `sam build` calls, and the tools that check the result.

LAMBDA_ARCH ?= arm64

EMULATOR_VERSION := v0.0.0-20261030222936-bef5c4ba774d
MOTO_VERSION     := 5.1.22
CFN_LINT_VERSION := 1.64.0

# A tool is installed here only if PATH has no working copy of it.
LAMBDA_TOOLS := $(CURDIR)/.cache/lambda
WITH_LAMBDA_TOOLS := env PATH='$(LAMBDA_TOOLS)/bin':"$$PATH"

.PHONY: build-Webhook build-GitPush build-CRChange build-Sweep lambda-tools lint-template

build-Webhook:  FUNCTION := webhook
build-GitPush:  FUNCTION := gitpush
build-CRChange: FUNCTION := crchange
build-Sweep:    FUNCTION := sweep
build-Webhook build-GitPush build-CRChange build-Sweep:
	GOOS=linux GOARCH=$(LAMBDA_ARCH) go build -trimpath -tags lambda.norpc \
		-ldflags '-s -w $(SET_VERSION)' \
		-o '$(or $(ARTIFACTS_DIR),dist/lambda/$(FUNCTION))/bootstrap' ./functions/$(FUNCTION)

# $(call pip-tool,program,requirement) installs into a virtual environment of the program's own.
pip-tool = { echo "Installing $(1) into .cache (once)"; mkdir -p '$(LAMBDA_TOOLS)/bin' && \
	python3 -m venv --clear '$(LAMBDA_TOOLS)/$(1)' && \
	'$(LAMBDA_TOOLS)/$(1)/bin/pip' install --quiet --disable-pip-version-check '$(2)' && \
	ln -sf '../$(1)/bin/$(1)' '$(LAMBDA_TOOLS)/bin/'; } || \
	{ echo "Put $(1) on PATH: pipx install '$(2)'" >&2; exit 1; }

lambda-tools:
	@$(WITH_LAMBDA_TOOLS) sh -c 'command -v aws-lambda-rie' >/dev/null || { \
		echo "Installing aws-lambda-rie into .cache (once)"; \
		GOBIN='$(LAMBDA_TOOLS)/bin' go install github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@$(EMULATOR_VERSION); }
	@$(WITH_LAMBDA_TOOLS) moto_server --help >/dev/null 2>&1 || $(call pip-tool,moto_server,moto[server]==$(MOTO_VERSION))

lint-template:
	@$(WITH_LAMBDA_TOOLS) cfn-lint --version >/dev/null 2>&1 || $(call pip-tool,cfn-lint,cfn-lint==$(CFN_LINT_VERSION))
	@$(WITH_LAMBDA_TOOLS) cfn-lint template.yaml
