PYTHON ?= python3
BIN := .venv/bin

.PHONY: build test lint bench bench-quick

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

bench-quick: .venv/bench-installed .venv/flattener
	$(BIN)/python benchmarks/speed.py whole_build l1_path rates_of_the_hospital rates_of_many_patients
	$(BIN)/python benchmarks/scale.py examples
	$(BIN)/python benchmarks/prediction.py against_scikit_learn
	$(BIN)/python benchmarks/events.py against_timeseriesflattener
	$(BIN)/python benchmarks/overheads.py no_study

bench: .venv/bench-installed .venv/flattener .venv/fasterrisk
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

.venv/bench-installed: .venv/dev-installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	touch $@

# These peers need other versions of our libraries.
.venv/flattener: PACKAGES = timeseriesflattener==2.5.2 attrs pyarrow
.venv/fasterrisk: PACKAGES = fasterrisk==0.1.10
.venv/flattener .venv/fasterrisk: | $(BIN)/pip
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet $(PACKAGES) || { rm -r $@; exit 1; }

# The oldest DuckDB that must open the published file.
.venv/duckdb-1.1: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --target $@ duckdb==1.1.3
