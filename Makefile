PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/core
	$(BIN)/python examples/demo.py

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Unset, because a forced OpenBLAS kernel would slow the peers.
bench: .venv/bench
	unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; set -e; \
	for name in $(or $(ONLY),iterations arithmetic fits calls growth scale families footprint defaults wide truth optima rugged stages convergence selection incomplete covariates priors interfaces calibration); do \
		echo; $(BIN)/python benchmarks/$$name.py; \
	done

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev .venv/bench: .venv/core
	$(BIN)/python -m pip install --quiet --editable ".[$(@F)]"
	touch $@
