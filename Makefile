# Each target makes the virtual environment that it needs. Python 3.11 or later is all they ask for.
PYTHON ?= python3
DEMO_VENV ?= .venv-demo
TEST_VENV ?= .venv
BIN = $(TEST_VENV)/bin
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2

.PHONY: demo test lint test-bounds clean

demo: $(DEMO_VENV)/.installed
	$(DEMO_VENV)/bin/consensac demo

test: lint
	$(PYTEST)

lint: $(TEST_VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiles every kernel again with its array indices checked.
test-bounds: $(TEST_VENV)/.installed
	NUMBA_BOUNDSCHECK=1 $(PYTEST)

clean:
	rm -rf .venv .venv-demo .mypy_cache .ruff_cache .pytest_cache .import_linter_cache consensac-demo.png

$(DEMO_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO_VENV)
	$(DEMO_VENV)/bin/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(TEST_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(TEST_VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[test]"
	touch $@
