PYTHON ?= python3
BIN := .venv/bin

.PHONY: build test lint bench

build: .venv/installed
	$(BIN)/dbt build

test: lint .venv/duckdb-1.1
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint --processes 2 models tests/dbt src/wardhouse

bench: .venv/dev-installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/overheads.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/servers.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/validity.py
	$(BIN)/python benchmarks/prediction.py
	$(BIN)/python benchmarks/events.py
	$(BIN)/python benchmarks/feeds.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] < (3, 14))' || { \
		echo "Wardhouse needs Python 3.11, 3.12 or 3.13. Name one, as in: make build PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv
.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

# The oldest DuckDB that must open the published file.
.venv/duckdb-1.1: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --target $@ duckdb==1.1.3
