PYTHON ?= python3
BIN := .venv/bin
# Upstream's entry points for the sandbox's images, where a copy lies beside the repository.
export IMAGE_FILES ?= $(abspath $(wildcard ../shared/image-files))

.PHONY: install up down test unit lint test-cluster benchmark crds docs pins

install: .venv/installed  ## the library, its command and the tools for development

up: .venv/installed  ## deploy stacks/local to an embedded cluster
	$(BIN)/python -m sandbox up

down: .venv/installed  ## remove what `make up` started
	$(BIN)/python -m sandbox down

test: unit lint  ## everything that needs no operator
	$(BIN)/python -m sandbox tools
	$(BIN)/pytest -q -n 2 tests/slurm tests/engine tests/types
	$(BIN)/pytest -q -n 2 --dist=loadfile tests/cluster --back-end=none

unit: .venv/installed
	$(BIN)/pytest -q --ignore=tests/slurm --ignore=tests/engine --ignore=tests/cluster --ignore=tests/types tests

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-cluster: .venv/installed  ## the cluster tests on Slinky; needs SLINKY_OPERATOR or TEST_KUBECONFIG
	$(BIN)/pytest -q tests/cluster --back-end=slinky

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
