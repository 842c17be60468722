PYTHON ?= python3
BIN := .venv/bin
# SLURM jobs and the tests' subprocesses find their programs on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests start many short Python processes, and one worker per core leaves none for threaded linear algebra.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

.PHONY: run test lint validate oldest docs

# Scan the bundled example; the answer is in results/report.html.
run: .venv/installed
	$(BIN)/snakemake

test: lint
	$(PYTEST) --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The longer checks, of the statistics and on clusters.
validate: .venv/installed-dev
	$(PYTEST) -m slow

# The example, with every dependency at its lower bound in pyproject.toml.
oldest: | $(BIN)/pip
	$(BIN)/python -m tests.oldest

# The manual as a site, in site/. A broken link is an error.
docs: .venv/installed-dev
	$(BIN)/python -m docs.generate
	$(BIN)/mkdocs build

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

# With the extra named by the stem: dev or cuda.
.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	touch $@ .venv/installed
