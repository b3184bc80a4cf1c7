PYTHON ?= python3
BACK_END ?= slinky
BIN := .venv/bin

.PHONY: install up down test test-long test-inputs unit lint test-cluster benchmark crds docs pins

install: .venv/installed  ## the library, its command and the tools for development

up: .venv/installed  ## deploy stacks/local to an embedded cluster
	$(BIN)/python -m sandbox up

down: .venv/installed  ## remove what `make up` started
	$(BIN)/python -m sandbox down

test: unit lint  ## what needs no operator, and is quick enough for every change
	$(BIN)/python -m sandbox tools
	$(BIN)/pytest -q -n 2 -m "not long and not inputs" tests/slurm tests/engine tests/types
	$(BIN)/pytest -q -n 2 -m "not long and not inputs" --dist=loadfile tests/cluster --back-end=none

test-long: .venv/installed  ## the slower tests that need no operator
	$(BIN)/python -m sandbox tools
	$(BIN)/pytest -q -n 2 -m "long and not inputs" tests/slurm tests/engine
	$(BIN)/pytest -q -n 2 -m "long and not inputs" --dist=loadfile tests/cluster --back-end=none

test-inputs: .venv/installed  ## the tests whose inputs no package holds; see docs/contributing.md
	$(BIN)/python -m sandbox tools
	$(BIN)/pytest -q -n 2 -m inputs --dist=loadgroup tests

unit: .venv/installed
	$(BIN)/pytest -q -m "not inputs" --ignore=tests/slurm --ignore=tests/engine --ignore=tests/cluster --ignore=tests/types tests

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $$(find slurm_components sandbox stacks -name '*.sh')
	$(BIN)/mypy

test-cluster: .venv/installed  ## the cluster tests under an operator; see docs/contributing.md
	$(BIN)/pytest -q -n 2 --dist=loadfile tests/cluster --back-end=$(BACK_END)

benchmark: .venv/installed  ## with SLINKY_CHARTS, also against helm template
	$(BIN)/python -m tests.benchmark

crds: .venv/installed  ## download the operators' CRDs
	$(BIN)/python -m sandbox crds

docs: .venv/installed  ## regenerate the reference pages and the stub for type checkers
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/generate_types.py

pins: .venv/installed
	$(BIN)/uv pip compile -q --no-header --no-annotate --universal --python-version 3.11 \
		pyproject.toml requirements-dev.in -o requirements-dev.txt

.venv/installed: pyproject.toml requirements-dev.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements-dev.txt -e .
	$(BIN)/python -m compileall -q slurm_components
	touch $@
