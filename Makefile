PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: run test lint bench install install-dev

run: install
	@git rev-parse --git-dir >/dev/null 2>&1 || dvc config --local core.no_scm true
	dvc repro
	@echo
	@echo "Report:  $(CURDIR)/results/report.html"
	@echo "MLflow:  make mlflow   (then open http://127.0.0.1:5000)"

install: .venv/.installed
install-dev: .venv/.installed-dev

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "uv>=0.14,<0.15"

# Every version comes from uv.lock. torch is asked for by version alone, so that a CPU build is taken
# where PIP_FIND_LINKS offers one, and the CUDA libraries are installed only for a build that needs them.
define install-from-lock
	$(BIN)/uv export --quiet --frozen --no-hashes --no-emit-project $(1) --output-file .venv/locked.txt
	$(BIN)/uv export --quiet --frozen --no-hashes --prune torch $(1) --output-file .venv/wanted.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode $(addprefix --find-links ,$(PIP_FIND_LINKS)) \
		--constraints .venv/locked.txt --requirements .venv/wanted.txt torch
	touch $@
endef

.venv/.installed: uv.lock | .venv/bin/uv
	$(call install-from-lock,--no-dev)

.venv/.installed-dev: uv.lock | .venv/bin/uv
	$(call install-from-lock,)
