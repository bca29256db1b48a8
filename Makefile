# make demo       rank sentences with a real model, and show a cold start against a warm one
# make test       run the tests
# make test-slow  run those that it leaves out: Optimum, Ray, and installing from git
# make lint       check formatting, types and static analysis
# make benchmark  time EmberCL beside its peers (ARGS="--help" lists the choices)
# make setup      install what is missing: system packages, and Python's in .venv
# make build      compile into build/release, and install the Python package into .venv

BUILD ?= build/release
VENV ?= .venv
JOBS ?= $(shell nproc)
WERROR ?= OFF
OLDEST_ONNXRUNTIME := 1.26.0

PYTHON := $(VENV)/bin/python
export PATH := $(abspath $(VENV))/bin:$(PATH)
export EMBERCL_BUILD_DIR := $(abspath $(BUILD))
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export PIP_DISABLE_PIP_VERSION_CHECK := 1

# The dependency groups of pyproject.toml that the goals need.
NEEDS := demo $(filter test test-slow lint benchmark,$(MAKECMDGOALS))
TESTS := $(if $(filter test test-slow lint,$(NEEDS)),ON,OFF)

.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: setup build demo test test-slow lint benchmark clean

setup:
	@tools/setup.sh $(VENV) $(NEEDS)

# pip builds in a folder that is kept, so the package and the tests share one compilation.
build: setup
	$(PYTHON) -m pip install --verbose --no-build-isolation --no-deps . \
	  -C build-dir=$(BUILD) -C cmake.define.EMBERCL_BUILD_TESTS=$(TESTS) \
	  -C cmake.define.EMBERCL_WERROR=$(WERROR)

demo: build
	$(PYTHON) tools/demo.py

build/onnxruntime-$(OLDEST_ONNXRUNTIME): | setup
	$(PYTHON) -m pip install --quiet --no-deps --target $@ onnxruntime==$(OLDEST_ONNXRUNTIME)

test: export POCL_CACHE_DIR ?= $(HOME)/.cache/embercl-tests/pocl
test: build build/onnxruntime-$(OLDEST_ONNXRUNTIME)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --timeout 900 --output-on-failure
	PYTHONPATH=$(abspath build/onnxruntime-$(OLDEST_ONNXRUNTIME)) \
	  $(PYTHON) -m pytest -q --timeout 600 tests/onnxruntime
	$(PYTHON) -m pytest -q --timeout 600 --numprocesses 2 --dist loadfile --durations 10

test-slow: build
	$(PYTHON) -m pytest -q --timeout 600 -m slow

lint: build
	tools/lint.sh $(BUILD) $(JOBS)

benchmark: build
	$(PYTHON) -m tools.benchmark $(ARGS)

clean:
	rm -rf build
