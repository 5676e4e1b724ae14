PYTHON ?= python3
WORKERS ?= 2
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist loadfile

export PATH := $(BIN):$(PATH)
export ANSIBLE_COLLECTIONS_PATH = $(shell $(PYTHON) tests/support/checkout.py)

.PHONY: test venv lint types unit integration molecule lab-up lab-down demo docs bench

test: lint types unit integration molecule

venv: $(VENV)/.dev

$(VENV)/.run: requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet ansible-core -r requirements.txt
	touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.run
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

lint: venv
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/ansible-lint

types: venv
	$(BIN)/mypy

unit: venv
	$(PYTEST) tests/unit

integration: venv
	$(PYTEST) tests/integration

molecule: venv
	$(BIN)/pytest tests/molecule

lab-up: venv
	$(BIN)/python -m tests.lab up

lab-down: venv
	$(BIN)/python -m tests.lab down

demo: $(VENV)/.run
	examples/demo/run

docs: venv
	$(BIN)/python -m tools.generate_docs

bench: venv
	$(BIN)/python -m tests.bench
