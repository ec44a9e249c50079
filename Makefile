BIN := build/bin
PYTHON := $(BIN)/python-training
RECIPES := $(patsubst scripts/recipes/%/__main__.py,%,$(wildcard scripts/recipes/*/__main__.py))

.PHONY: setup test lint format demo bench models lock release-tools zip wheel release-check

setup:
	@python3 scripts/bootstrap.py

# Each suite runs in the environment that its code has on a user's computer.
test: setup
	$(BIN)/python-inference -m pytest -q tests/jobs tests/engine tests/worker
	$(BIN)/python-training -m pytest -q tests/models
	QT_QPA_PLATFORM=offscreen $(BIN)/python-qgis -m pytest -q tests/plugin

lint: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	cd build && MYPYPATH=site ../$(PYTHON) -m mypy --config-file ../pyproject.toml --cache-dir cache/mypy -p fieldlens
	$(PYTHON) scripts/check_imports.py

format: setup
	$(PYTHON) -m ruff check --fix-only --quiet .
	$(PYTHON) -m ruff format --quiet .

demo: setup
	$(BIN)/python-inference -m fieldlens.scripts.demo

bench: setup
	$(PYTHON) -m fieldlens.benchmarks $(ONLY)

# Needs the training data: see docs/development.md.
models: setup
	for recipe in $(or $(ONLY),$(RECIPES)); do $(PYTHON) -m fieldlens.scripts.recipes.$$recipe || exit; done

lock: setup
	$(PYTHON) -m fieldlens.scripts.lock

release-tools: setup
	@python3 scripts/bootstrap.py release

zip: release-tools
	$(PYTHON) -m fieldlens.scripts.plugin_zip

wheel: release-tools
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist .

# Installs FieldLens in each way that users do, which downloads about 6 GB. ONLY=offline picks tests by name.
release-check: zip wheel
	@python3 scripts/bootstrap.py oldest-qgis
	$(PYTHON) -m pytest -v tests/release -k "$(ONLY)"
