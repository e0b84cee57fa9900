PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements/pins.txt

MIN_VERSION := $(shell cat .python-version)
VERSION_ERROR = facecone needs Python $(MIN_VERSION) or later, but $(PYTHON) is \
	$(or $(shell $(PYTHON) --version 2>/dev/null),missing): run make PYTHON=python$(MIN_VERSION)
is_supported = $(shell $(1) -c 'import sys; \
	print("yes" * (sys.version_info >= tuple(map(int, "$(MIN_VERSION)".split(".")))))' 2>/dev/null)

.PHONY: run demo test torch lint docs bench

run: .venv/product
	$(BIN)/facecone serve

demo: .venv/product
	$(INSTALL) --editable ".[demo]"
	$(BIN)/python examples/demo.py

test: .venv/development
	$(BIN)/pytest --numprocesses auto

# Without these 4 GB, the tests of the PyTorch session are skipped.
torch: .venv/development
	$(INSTALL) --no-cache-dir --no-compile --no-deps --requirement requirements/torch.txt

lint: .venv/development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/development
	$(BIN)/python docs/generate_references.py
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/docs

bench: .venv/development
	$(if $(DATA),,$(error DATA is not set: run make bench DATA=DIRECTORY))
	@missed=0; for name in interfaces scan_speed million; do \
		$(BIN)/python -m benchmarks.$$name "$(DATA)" || missed=1; \
	done; exit $$missed

.venv/product: .python-version pyproject.toml requirements/pins.txt
	$(if $(call is_supported,$(PYTHON)),,$(error $(VERSION_ERROR)))
	$(PYTHON) -m venv $(if $(call is_supported,$(BIN)/python),,--clear) .venv
	$(INSTALL) --editable .
	touch $@

.venv/development: .venv/product requirements/samples.txt
	$(INSTALL) --editable ".[dev]"
	$(INSTALL) --no-deps --requirement requirements/samples.txt
	touch $@
