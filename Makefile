PYTHON ?= python3
BIN := .venv/bin
TOOLS := .venv/tools
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run mlflow test integration lint bench gpu pipeline docs install install-dev

run: install
	$(BIN)/dvc repro
	@echo
	@echo "Report:  $(CURDIR)/results/report.html"
	@echo "MLflow:  make mlflow    (then open http://127.0.0.1:5000)"

mlflow: install
	$(BIN)/radloom ui

# Tests start radloom some hundred times. Under PYTHONDONTWRITEBYTECODE, each start would compile its source anew.
test: lint
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

integration: .venv/.installed-servers $(TOOLS)/.installed $(TOOLS)/debian.tar
	RADLOOM_INTEGRATION=1 PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" $(BIN)/pytest tests/integration --durations 8

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install-dev
	$(BIN)/python benchmarks/extraction.py
	$(BIN)/python benchmarks/ibsi.py
	$(BIN)/python benchmarks/filters.py
	$(BIN)/python benchmarks/maps.py
	$(BIN)/python benchmarks/cohorts.py
	$(BIN)/python benchmarks/deep.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/drift.py
	$(BIN)/python benchmarks/protocols.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/latent_sweep.py
	$(BIN)/python benchmarks/siamese.py
	$(BIN)/python benchmarks/auto.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/check_page.py
	$(BIN)/python benchmarks/sources.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/messy_studies.py

# Without a CUDA device the tests would skip, and seem to pass.
gpu: install-dev
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('make gpu: torch finds no CUDA device.')"
	$(BIN)/pytest -m gpu tests/models tests/features
	$(BIN)/python benchmarks/training.py cuda

pipeline: install-dev
	$(BIN)/python -m pipelines.study pipelines/study.yaml

docs: install-dev
	$(BIN)/python docs/generate.py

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
	$(call install-from-lock,--extra deep)

.venv/.installed-servers: uv.lock | .venv/.installed-dev
	$(call install-from-lock,--extra s3 --extra server)

$(TOOLS)/.installed: | $(BIN)/uv
	micromamba create --quiet --yes --prefix $(CURDIR)/$(TOOLS) --override-channels --channel conda-forge \
		postgresql=18 seaweedfs=4.18 etcd kubernetes-server=1.34 kubernetes-client=1.34 buildah netavark openssl
	@touch $@

# The image's base, made from Debian's packages, so that the test needs no container registry.
$(TOOLS)/debian.tar: | $(TOOLS)/.installed
	rm -rf $(TOOLS)/debian
	debootstrap --variant=minbase bookworm $(TOOLS)/debian > $(TOOLS)/debootstrap.log
	tar --create --file $@.part --directory $(TOOLS)/debian --exclude '*.deb' .
	rm -rf $(TOOLS)/debian && mv $@.part $@
