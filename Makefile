# The first Python on PATH that is new enough. Choose another with `make PYTHON=...`.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$name && break; done)
BIN := .venv/bin
UV := $(BIN)/uv --system-certs
INSTALLED := .venv/.installed

.PHONY: help install demo run test lint format bench soak lock

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1:/p' Makefile | awk -F: '{printf "%-14s%s\n", $$1, $$2}'

install: $(INSTALLED) ## Install into .venv; the command is .venv/bin/backscroll

demo: $(INSTALLED) ## Show the product on a sample server, with no account or key
	@$(BIN)/backscroll demo

run: $(INSTALLED) ## Run the bot
	@$(BIN)/backscroll run

test: $(INSTALLED) ## Run the tests
	$(BIN)/pytest $(ARGS)

lint: $(INSTALLED) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(INSTALLED) ## Fix what lint can fix
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(INSTALLED) ## Measure speed and quality: make bench CORPUS=folder
	@$(UV) pip install --quiet --python $(BIN)/python --constraints requirements.txt \
		--requirements pyproject.toml --extra bench
	$(BIN)/python -m benchmarks $(if $(CORPUS),"$(CORPUS)") $(ARGS)

soak: $(INSTALLED) ## Run the bot through a long series of faults
	$(BIN)/python -m tests.soak $(ARGS)

lock: $(BIN)/uv ## Update requirements.txt from pyproject.toml; ARGS=--upgrade takes new versions
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.txt $(ARGS)

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/uv
	@echo "Installing the dependencies into .venv" >&2
	@$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints requirements.txt --group dev --editable '.[fleet]'
	@touch $@

# Debian and Ubuntu ship Python without ensurepip, so any pip or uv on the system will do too.
$(BIN)/uv:
	@test -n "$(PYTHON)" || { echo "Backscroll needs Python 3.11 or later on PATH." >&2; exit 1; }
	@$(PYTHON) -m venv --without-pip .venv
	@if command -v uv >/dev/null; then \
		uv pip install --quiet --python $(BIN)/python uv; \
	elif $(BIN)/python -m ensurepip >/dev/null 2>&1; then \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check uv; \
	elif $(PYTHON) -m pip --version >/dev/null 2>&1; then \
		$(PYTHON) -m pip --python $(BIN)/python install --quiet --disable-pip-version-check uv; \
	else \
		echo "This Python has no pip. Run: sudo apt install $(notdir $(PYTHON))-venv" >&2; exit 1; \
	fi
