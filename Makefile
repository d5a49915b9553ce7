# The first of these that the example's CEL library has a wheel for.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--constraint .ci/constraints.txt --editable
REQUIREMENTS := pyproject.toml .ci/constraints.txt

.PHONY: demo console example test test-fast lint dist bench

demo: example
	@PYTHONPATH=generated_example $(BIN)/python -m specs.demo

console: example .venv/dev-installed
	@PYTHONPATH=generated_example $(BIN)/python -m specs.console_demo

example: .venv/generator-installed
	$(BIN)/toolcharter generate specs/shop.overlay.yaml

test: .venv/dev-installed
	$(BIN)/pytest -n 2

# Leaves out the tests that install, or that need a server program or a framework.
SLOW := tests/example tests/integrations tests/console/test_queue.py \
	tests/console/test_incident.py tests/console/test_accounts.py \
	tests/writes/test_fault_run.py tests/writes/test_model.py tests/writes/test_upgrade.py

test-fast: .venv/dev-installed
	$(BIN)/pytest -n 2 $(addprefix --ignore=,$(SLOW)) -k "not postgres and not gitea"

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/toolcharter check --strict specs/shop.overlay.yaml

# setuptools would put whatever an earlier build left in these folders into the wheel.
# The rest of build/ stays, because the example overlays write their packages there.
BUILD_LEFTOVERS := build/lib build/bdist.* generator/build

dist: .venv/created
	rm -rf dist $(BUILD_LEFTOVERS)
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps \
		--wheel-dir dist . ./generator
	@rm -rf $(BUILD_LEFTOVERS) generator/toolcharter_runtime.egg-info
	@ls dist/*

bench: .venv/dev-installed
	$(BIN)/python -m benchmarks

.venv/created:
	@for python in $(PYTHON); do \
		"$$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
			2>/dev/null && "$$python" -m venv .venv && touch $@ && exit 0; \
	done; \
	echo "None of these works: $(PYTHON). Install Python 3.11, 3.12, 3.13 or 3.14," \
		"with its venv module, or name one: make PYTHON=/path/to/python3.14" >&2; \
	exit 1

.venv/generator-installed: .venv/created $(REQUIREMENTS)
	$(INSTALL) .
	@touch $@

.venv/dev-installed: .venv/created $(REQUIREMENTS)
	$(INSTALL) '.[dev]'
	@touch $@ .venv/generator-installed
