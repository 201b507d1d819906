# Exits with 0 under a Python that every dependency has wheels for. .ci/platforms checks the
# same versions. Intel Macs have no onnxruntime for 3.14.
SUPPORTED := import platform, sys, sysconfig; \
	intel_mac = (sys.platform, platform.machine()) == ("darwin", "x86_64"); \
	newest = (3, 13) if intel_mac else (3, 14); \
	standard = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED"); \
	sys.exit(not (standard and (3, 11) <= sys.version_info[:2] <= newest))
NEEDED := Backscroll needs Python 3.11 to 3.14 (3.11 to 3.13 on an Intel Mac), in its standard build.
# The first such Python on PATH. Choose another with `make PYTHON=...`.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(SUPPORTED)' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
UV := $(BIN)/uv --system-certs
INSTALLED := .venv/.installed

.PHONY: help install demo run test lint format bench soak servers fuzz platforms lock

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1:/p' Makefile | awk -F: '{printf "%-16s%s\n", $$1, $$2}'

install: $(INSTALLED) ## Install into .venv; the command is .venv/bin/backscroll

demo: $(INSTALLED) ## Show the product on a sample server, with no account or key
	@$(BIN)/backscroll demo

run: $(INSTALLED) ## Run the bot
	@$(BIN)/backscroll run

test: $(INSTALLED) ## Run the tests, on several cores
	@# Many tests start the program, and with PYTHONDONTWRITEBYTECODE each would compile it.
	@$(BIN)/python -m compileall -q bot searchlib tools
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal \
		--max-worker-restart 0 $(ARGS)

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

servers: $(INSTALLED) ## Ask through real Ollama and llama.cpp, with a tiny model
	$(BIN)/python -m tests.servers $(ARGS)

fuzz: $(INSTALLED) ## Fuzz the parsers: make fuzz ARGS="[NAME|all] [SECONDS]"
	@$(UV) pip install --quiet --python $(BIN)/python --constraints requirements.txt --group fuzz
	$(BIN)/python -m tests.fuzz $(ARGS)

platforms: $(BIN)/uv ## Check that every supported system and Python has its wheels
	@.ci/platforms

lock: $(BIN)/uv ## Update requirements.txt from pyproject.toml; ARGS=--upgrade takes new versions
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --group fuzz pyproject.toml --output-file requirements.txt $(ARGS)

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/uv
	@$(BIN)/python -c '$(SUPPORTED)' || { \
		echo "$(NEEDED)"; echo ".venv was made with another. Remove it, and try again."; exit 1; } >&2
	@echo "Installing the dependencies into .venv" >&2
	@$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints requirements.txt --group dev --editable '.[fleet]'
	@touch $@

# Debian and Ubuntu ship Python without ensurepip, so any pip or uv on the system will do too.
$(BIN)/uv:
	@case "$$(sw_vers -productVersion 2>/dev/null)" in 1[0-4].*) \
		echo "Backscroll needs macOS 15 or later. On this Mac, use Docker." >&2; exit 1; esac
	@"$(PYTHON)" -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "$(NEEDED)"; \
		echo "Install Python 3.13 and try again, or name one: make PYTHON=/path/to/python3.13"; \
		exit 1; } >&2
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
