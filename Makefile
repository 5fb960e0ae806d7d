PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run mlflow test lint bench pipeline install install-dev

run: install
	@test -e .git || $(BIN)/dvc config --local core.no_scm true
	$(BIN)/dvc repro
	@echo
	@echo "Report:  $(CURDIR)/results/report.html"
	@echo "MLflow:  make mlflow    (then open http://127.0.0.1:5000)"

mlflow: install
	$(BIN)/radloom ui

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install-dev
	$(BIN)/python benchmarks/extraction.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/latent_sweep.py
	$(BIN)/python benchmarks/siamese.py speed
	$(BIN)/python benchmarks/siamese.py recipes
	$(BIN)/python benchmarks/auto.py

pipeline: install-dev
	$(BIN)/python -m pipelines.study pipelines/study.yaml

install: .venv/.installed
install-dev: .venv/.installed-dev

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "uv>=0.14,<0.15"

# Every version comes from uv.lock. torch is asked for by its version alone, so that a CPU build is taken where
# PIP_FIND_LINKS offers one, and the CUDA libraries come only with a build that needs them.
define install-from-lock
	@echo "Installing into .venv ..."
	@$(BIN)/uv export --quiet --frozen --no-hashes --no-emit-project $(1) --output-file .venv/locked.txt
	@$(BIN)/uv export --quiet --frozen --no-hashes --prune torch $(1) --output-file .venv/wanted.txt
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		$(addprefix --find-links ,$(PIP_FIND_LINKS)) --constraints .venv/locked.txt --requirements .venv/wanted.txt torch
	@touch $@
endef

.venv/.installed: uv.lock | $(BIN)/uv
	$(call install-from-lock,--no-dev)

.venv/.installed-dev: uv.lock | $(BIN)/uv
	$(call install-from-lock,)
