# Every target sets up what it needs, in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
REPRODUCE := table1 table1_corrected bernoulli_clt uniform_max law_correlation
STUDIES := contamination skewed_errors heteroscedastic many_predictors

.PHONY: help reproduce studies lecture report test lint bench $(REPRODUCE) $(STUDIES)

help:  ## list the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile
	@echo "make STUDY      run one study: $(REPRODUCE)"
	@echo "                $(STUDIES)"

reproduce: $(REPRODUCE) lecture  ## run every study that reproduces a source

studies: $(STUDIES)  ## run the studies that go beyond the paper

$(REPRODUCE) $(STUDIES): .venv/installed
	$(BIN)/simstudy run $@

lecture: .venv/installed  ## rebuild the bootstrap lecture's numbers and figures
	$(BIN)/python examples/lecture.py results/lecture

report: .venv/installed  ## rebuild the report, with every figure, of each study that has been run
	@set -e; for manifest in results/*/manifest.json; do \
	  test -f "$$manifest" || { echo "No study has been run yet: try make reproduce."; exit 1; }; \
	  $(BIN)/simstudy report "$${manifest%/*}"; \
	done

# rpy2 cannot be built without R. The tests that need them are then skipped, and -rs says so.
test: .venv/installed-dev  ## run the tests
	@if command -v Rscript >/dev/null; then \
	  $(MAKE) --no-print-directory .venv/installed-r || echo "rpy2 could not be installed."; \
	fi
	$(BIN)/pytest -q -rsfE -n 2 --dist worksteal

lint: .venv/installed-dev  ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-bench  ## time everything beside its peers; ONLY=robust for one part
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

.NOTPARALLEL:
