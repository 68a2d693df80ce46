PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: help demo test lint chaos bench

help:
	@echo "make demo    run four orders on a real Celery worker, and print their journals"
	@echo "make test    run the tests on SQLite, and on PostgreSQL and Redis if they are installed"
	@echo "make lint    check style, types, layers and migrations"
	@echo "make chaos   run flows while workers and servers are killed"
	@echo "make bench   run the benchmarks"
	@echo "ARGS=... passes options to test, chaos and bench."

demo: $(VENV)/with-demo
	@$(BIN)/python manage.py demo

test: $(VENV)/with-test
	$(BIN)/python -m tests $(ARGS)

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

chaos: $(VENV)/with-test
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(VENV)/with-test
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("This needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

# Marks that the extra of this name is installed.
$(VENV)/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
