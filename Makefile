PYTHON ?= python3
# Most tests wait on other processes, so it takes several workers to keep two cores busy.
JOBS ?= 5
TESTS ?= tests
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt --editable
# Little of what is installed is ever imported, so Python compiles it on first use, and must keep the result.
unexport PYTHONDONTWRITEBYTECODE

START_URL := http://127.0.0.1:9858/api/workflow/start?wait=10s
START_BODY := {\"sessionId\": \"hello\", \"workflowId\": \"greet\", \"payload\": {\"name\": \"Ada\"}}

.PHONY: help run test test-all pytest node-image check format reference

help: ## List these commands
	@sed -n 's/^\([-a-z]*\):.*## /make \1	/p' Makefile

run: .venv/.run ## Serve the example sessions on SQLite
	@printf '\nStart a run from another terminal:\n\n  %s\n\n' \
		"curl '$(START_URL)' -H 'Content-Type: application/json' -d '$(START_BODY)'"
	@$(BIN)/yukta serve --sessions examples/sessions --nodes examples.nodes --data-dir .data

test: ## Run every check, and all tests but the long ones; TESTS=tests/chart picks some
	@$(MAKE) --no-print-directory --jobs 3 $(if $(filter tests,$(TESTS)),node-image) check pytest

test-all: ## The same, and the long tests too
	@$(MAKE) --no-print-directory test LONG=--long

# Collecting once first spares each worker from compiling the same modules.
pytest: .venv/.test
	@$(BIN)/pytest --collect-only --quiet $(TESTS) >/dev/null || true
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadgroup --no-loadscope-reorder --durations 10 $(LONG) $(TESTS)

node-image:
	@$(PYTHON) -m tests.support.prepare

check: .venv/.test ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.test ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

reference: .venv/.run ## Write the CRDs and docs/reference from the code
	$(BIN)/python -m yukta_operator.crds
	$(BIN)/python docs/reference/generate.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Yukta needs Python 3.11 to 3.14: set PYTHON")'
	@$(PYTHON) -c 'import sys, sysconfig; sys.exit("musl" in sysconfig.get_config_var("HOST_GNU_TYPE") and "Yukta needs glibc: its CEL library has no build for musl")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[test]'
	@touch $@ .venv/.run
