# Each target makes the virtual environment that it needs, so a machine with Python 3.11+ and make is enough.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
METADATA := setup.cfg pyproject.toml
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint docs screenshot
# Two pips must not write to one environment at once.
.NOTPARALLEL:

demo: $(VENV)/installed-runtime
	$(BIN)/snapval demo

# A file's tests stay on one worker, since they may share a lab. For example: make test ARGS='-m "not lab"'
test: $(VENV)/installed-test
	$(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(VENV)/installed-runtime
	$(BIN)/python tools/catalogue.py
	$(BIN)/python -m snapval.reports.schema >docs/result.schema.json

screenshot: $(VENV)/installed-test
	$(BIN)/python tools/screenshot.py

$(VENV)/installed-runtime: $(METADATA) | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

$(VENV)/installed-test $(VENV)/installed-lint: $(VENV)/installed-%: $(METADATA) | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	@touch $@

# pip, and not python, since a Python without ensurepip leaves an environment that has only the latter.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "snapval needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
