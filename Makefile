PYTHON ?= python3
VENV ?= .venv
NOTEBOOKS ?= notebooks
BIN := $(VENV)/bin

.PHONY: demo test notebooks lint benchmark-check wheel-check lowest-check

demo: $(VENV)/.installed
	$(BIN)/grnjax demo

# The workers and the commands that they start share their compilations.
test: export JAX_COMPILATION_CACHE_DIR ?= $(CURDIR)/.jax_cache
test: export JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS ?= 0.3
test: $(VENV)/.installed-test
	$(BIN)/pytest -n 2 --dist loadfile $(PYTEST_ARGS)

notebooks: $(VENV)/.installed-test
	GRNJAX_QUICK=1 JAX_DISABLE_MOST_OPTIMIZATIONS=1 PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -n 2 --nbmake --nbmake-timeout 600 $(NOTEBOOKS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark-check: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks quick

wheel-check:
	PYTHON=$(PYTHON) .ci/check-wheel

lowest-check:
	PYTHON=$(PYTHON) .ci/check-lowest

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@
