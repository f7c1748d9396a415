# Each target makes the virtual environment that it needs. Python 3.11 or later is all they ask for.
PYTHON ?= python3
DEMO_VENV ?= .venv-demo
TEST_VENV ?= .venv
OLDEST_VENV ?= .venv-oldest
WORKERS ?= 2
BIN = $(TEST_VENV)/bin
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n $(WORKERS)
# Between them these reach the engine's and the models' kernels, and leave out the slow pipelines.
KERNEL_TESTS = tests/engine tests/cameras tests/shapes/test_shapes.py tests/numerics

.PHONY: demo ci test lint test-bounds test-oldest clean

demo: $(DEMO_VENV)/.installed
	$(DEMO_VENV)/bin/consensac demo

# With CI set, a test that is skipped for a missing package fails.
ci: export CI = true
ci: test
	$(MAKE) test-bounds BOUNDS_TESTS="$(KERNEL_TESTS)"

test: lint docs
	$(PYTEST)

lint: $(TEST_VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual and the API reference into build/site. A broken link fails it.
.PHONY: docs
docs: $(TEST_VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build

# Stores the pictures that the manual's examples draw. The tests compare them with fresh ones.
.PHONY: pictures
pictures: $(TEST_VENV)/.installed
	$(PYTEST) tests/test_docs.py -k examples_run --redraw

# Compiles every kernel again with its array indices checked. It runs all the tests, or those in BOUNDS_TESTS.
test-bounds: $(TEST_VENV)/.installed
	NUMBA_BOUNDSCHECK=1 $(PYTEST) $(BOUNDS_TESTS)

# Runs the tests with each dependency at the floor that pyproject.toml gives it. Its Numba keeps a cache of its own.
test-oldest: BIN = $(OLDEST_VENV)/bin
test-oldest: $(OLDEST_VENV)/.installed
	NUMBA_CACHE_DIR=$(abspath $(OLDEST_VENV))/kernels $(PYTEST)

clean:
	rm -rf .venv .venv-demo .venv-oldest .mypy_cache .ruff_cache .pytest_cache .import_linter_cache consensac-demo.png

$(DEMO_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO_VENV)
	$(DEMO_VENV)/bin/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(TEST_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(TEST_VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[test]"
	touch $@

# The floors are fixed first, so that the test tools cannot lift them.
$(OLDEST_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(OLDEST_VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --resolution lowest-direct --extra all --extra torch \
		--no-annotate --no-header pyproject.toml > $(OLDEST_VENV)/floors.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint $(OLDEST_VENV)/floors.txt --editable ".[suite]"
	touch $@
