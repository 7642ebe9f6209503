# A release: archives of the command line, zips for Lambda, and their checksums. infra/pack adds the third-party notices.

PLATFORMS   ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
RELEASE_DIR := dist/release
# Each folder here has the name of the archive that it becomes.
STAGE       := dist/stage

.PHONY: release

release: ## Write archives, Lambda zips and checksums to dist/release (PLATFORMS=linux/amd64 LAMBDA_ARCH=amd64)
	@rm -rf $(STAGE) $(RELEASE_DIR)
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/} format=tar.gz; \
		test $$os != windows || format=zip; \
		folder='$(STAGE)/pulsync_$(VERSION)'_$${os}_$$arch.$$format; \
		echo "Building pulsync $(VERSION) for $$platform"; \
		GOOS=$$os GOARCH=$$arch go build -trimpath \
			-ldflags '-s -w $(SET_VERSION)' -o "$$folder/" ./functions/pulsync; \
		cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md docs events examples schema "$$folder/"; \
	done
	@echo "Building the functions for Lambda on $(LAMBDA_ARCH)"
	@$(MAKE) --silent build-Webhook build-GitPush build-CRChange build-Sweep VERSION='$(VERSION)' \
		'ARTIFACTS_DIR=$(STAGE)/pulsync-$$(FUNCTION)_$(VERSION)_lambda_$(LAMBDA_ARCH).zip'
	@set -e; for folder in $(STAGE)/*_lambda_*.zip; do cp LICENSE "$$folder/"; done
	@go run ./infra/pack $(STAGE) $(RELEASE_DIR)
	@rm -rf $(STAGE)
