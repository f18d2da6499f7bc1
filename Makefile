PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: kernels checked-kernels wheels demo test lint fuzz bench bench-speed bench-library bench-accuracy bench-label-errors bench-serving bench-calibration clean

demo: kernels
	$(BIN)/featsel score sample_data/news.tsv --method chi2 --top 10
	$(BIN)/featsel score sample_data/reviews_zh.csv --top 10

# FEATSEL_DATA names a directory of real corpora; without it, their tests are skipped.
test: $(VENV)/.with-test checked-kernels
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

fuzz: checked-kernels
	$(BIN)/python tests/fuzz.py

.NOTPARALLEL:
bench: bench-speed bench-library bench-accuracy bench-label-errors bench-serving bench-calibration

# ROWS is a regular expression: make bench-speed ROWS=headline
bench-speed bench-accuracy bench-calibration: bench-%: $(VENV)/.with-bench kernels
	$(BIN)/python tests/benchmarks/$*.py '$(ROWS)'

bench-library bench-serving: bench-%: $(VENV)/.with-bench kernels
	$(BIN)/python tests/benchmarks/$*.py

bench-label-errors: $(VENV)/.with-bench kernels
	$(BIN)/python tests/benchmarks/label_errors.py

# Only the kernels that have changed are compiled again.
kernels: $(VENV)/.base
	$(BIN)/python -m compiler

checked-kernels: $(VENV)/.base
	$(BIN)/python -m compiler --checked

# The sdist, and a wheel for each platform in compiler/targets.py.
wheels: $(VENV)/.with-wheels
	rm -f dist/featsel_cli-*
	$(BIN)/python -m compiler --wheels dist

clean:
	rm -rf $(VENV) build dist featsel_cli/libraries

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e '.[compile]'
	touch $@

$(VENV)/.with-%: $(VENV)/.base
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@
