FUZZTIME  ?= 30s
FUZZFLAGS ?=

.PHONY: fuzz

# go test fuzzes one target at a time. Without -fuzzminimizetime, it may spend all of FUZZTIME on shrinking one input.
fuzz: ## Run every fuzz target for FUZZTIME each (FUZZFLAGS='-parallel 1')
	@grep -rEo --include='*_test.go' '^func Fuzz[[:alnum:]_]*' functions infra pkg | sed 's/:func / /' | while read -r file target; do \
		echo "$$target in $${file%/*}"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS) "./$${file%/*}" </dev/null || exit; \
	done
