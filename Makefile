PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := pytest -q -n 2 --dist loadfile --no-loadscope-reorder

# The two ends of requires-python. uv uses the machine's own, or downloads them.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.14
OTHER_VENVS ?= $(VENV)/others
UV := $(OTHER_VENVS)/uv/bin/uv

.PHONY: run wheel test test-lowest test-newest lint bench

run: $(VENV)/.installed
	$(BIN)/skerry run hpv-lineages --seed 1 --islands 4 --backend ray

# For this system and this Python, with the compiled kernels.
wheel: $(VENV)/.installed-wheel
	$(BIN)/python tools/build_wheel.py

test: $(VENV)/.installed-test
	$(BIN)/$(PYTEST) $(ONLY)

# The oldest Python, with every dependency at exactly its lower bound.
test-lowest: $(UV)
	$(UV) venv --quiet --clear --python $(OLDEST_PYTHON) $(OTHER_VENVS)/lowest
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > $(OTHER_VENVS)/lowest.txt
	$(UV) pip install --quiet --python $(OTHER_VENVS)/lowest -c $(OTHER_VENVS)/lowest.txt -e ".[test]"
	$(OTHER_VENVS)/lowest/bin/$(PYTEST) $(ONLY)

# The newest Python, with the newest version of everything that the bounds allow.
test-newest: $(UV)
	$(UV) venv --quiet --clear --python $(NEWEST_PYTHON) $(OTHER_VENVS)/newest
	$(UV) pip install --quiet --python $(OTHER_VENVS)/newest -e ".[test]"
	$(OTHER_VENVS)/newest/bin/$(PYTEST) $(ONLY)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.links $(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/run_all.py $(ONLY)

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@

$(UV):
	$(PYTHON) -m venv $(OTHER_VENVS)/uv
	$(OTHER_VENVS)/uv/bin/pip install --quiet uv
