PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--constraint .ci/constraints.txt --editable
REQUIREMENTS := pyproject.toml .ci/constraints.txt

.PHONY: demo console example test lint bench

demo: example
	@PYTHONPATH=generated_example $(BIN)/python -m specs.demo

console: example .venv/dev-installed
	@PYTHONPATH=generated_example $(BIN)/python -m specs.console_demo

example: .venv/generator-installed
	$(BIN)/toolcharter generate specs/shop.overlay.yaml

test: .venv/dev-installed
	$(BIN)/pytest -n 2

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/toolcharter check --strict specs/shop.overlay.yaml

bench: .venv/dev-installed
	$(BIN)/python -m benchmarks

.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or newer is needed. Try: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
	@touch $@

.venv/generator-installed: .venv/created $(REQUIREMENTS)
	$(INSTALL) .
	@touch $@

.venv/dev-installed: .venv/created $(REQUIREMENTS)
	$(INSTALL) '.[dev]'
	@touch $@ .venv/generator-installed
