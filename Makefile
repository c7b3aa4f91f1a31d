PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(sort $(shell find package kernels shapes -name '*.py'))
# A strict editable install links file by file, so it is redone when the list of files changes.
INSTALLED := .venv/installed-$(firstword $(shell echo $(SOURCES) | cksum))
CASES ?= 100000
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal

.PHONY: demo test test-slow test-cpus fuzz lint bench report dev

demo: $(INSTALLED)
	$(BIN)/python -m perf.demo

test: $(INSTALLED)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: dev
	$(PYTEST) -m slow $(ARGS)

test-cpus: $(INSTALLED)
	NUMBA_CPU_NAME=generic $(PYTEST) $(KERNEL_TESTS)
	if grep -qw avx2 /proc/cpuinfo; then $(AVX2) $(PYTEST) $(KERNEL_TESTS); fi

fuzz: $(INSTALLED)
	$(BIN)/python tests/support/differential.py --cases $(CASES) $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p unweave.kernels -p unweave.shapes

bench: $(INSTALLED)
	$(BIN)/python -m perf peers $(ARGS)

report: dev
	$(BIN)/python -m perf report $(ARGS)

dev: $(INSTALLED) .venv/dev

KERNEL_TESTS := -m "not slow or every_kernel" tests/engine tests/api/test_conversion.py
AVX2 := NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+f16c,+bmi,+bmi2

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]" --config-settings editable_mode=strict
	rm -f .venv/installed-*
	touch $@

.venv/dev: pyproject.toml | $(INSTALLED)
	$(BIN)/pip install --quiet --editable ".[dev]" "torch==2.13.0" --config-settings editable_mode=strict
	touch $@
