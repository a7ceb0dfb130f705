# Installs what is missing and calls CMake. The build itself is described in CMakeLists.txt.

PYTHON_TOOLS := .venv/bin
# PyTorch takes gigabytes, so all checkouts share one copy.
REFERENCE_VENV ?= $(HOME)/.cache/rankcast/reference-venv
ENGINES ?= $(HOME)/.cache/rankcast/engines
MEASURED_DATA ?= ../shared/data
FUZZ_SECONDS ?= 60
GPU_BUNDLE ?= rankcast-gpu.tar.gz
PIP_FLAGS := --quiet --disable-pip-version-check
# pip compiles nothing, since the tests import little of what it installs. What they do import is compiled once.
KEEP_BYTECODE := PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX="$(CURDIR)/build/bytecode"
# No test asks the Hugging Face Hub, or depends on what its user has cached.
OFFLINE := HF_HUB_OFFLINE=1 HF_HUB_CACHE="$(CURDIR)/build/no-cache" HF_ASSETS_CACHE="$(CURDIR)/build/no-cache"

.PHONY: build demo deb wheel test test-reference test-programs test-python test-packages test-docs test-install \
	test-engines test-models sanitize fuzz gpu-bundle gpu-check lint format curves deps python-deps reference-deps lint-deps venv clean

build: build/build.ninja
	cmake --build build --target rankcast-installable

# Only the program. `make build` adds the CUDA back end and the manual pages.
demo: deps
	@$(MAKE) --no-print-directory build/build.ninja
	cmake --build build --target rankcast
	build/rankcast sweep --config examples/sweep-glm.yaml

deb: deps
	@scripts/install-packages scripts/deb-packages.txt
	@$(MAKE) --no-print-directory build
	rm -f dist/rankcast*.deb
	cd build && cpack -D CPACK_OUTPUT_FILE_PREFIX=../dist

wheel: deps venv
	@$(MAKE) --no-print-directory build
	rm -f dist/rankcast-*.whl
	$(PYTHON_TOOLS)/pip wheel $(PIP_FLAGS) --no-deps --wheel-dir dist \
		--config-settings cmake.source-dir=packaging/built-tree .

test: deps
	cmake --preset release $(CMAKE_FLAGS)
	cmake --build --preset release
	ctest --preset release

test-reference: reference-deps build/build.ninja
	cmake --build build --target rankcast encode_lines render_chats
	$(KEEP_BYTECODE) RANKCAST_REFERENCE_PYTHON=$(REFERENCE_VENV)/bin/python \
		ctest --preset release --verbose -R against_transformers
	tests/docs/run_commands.py build/rankcast --only download

# ORACLE_FLAGS may have --seed N, or --only vllm-0.36.0.
test-engines: venv build/build.ninja
	cmake --build build --target rankcast test_launch test_vllm_batches
	@$(PYTHON_TOOLS)/pip install $(PIP_FLAGS) uv
	$(KEEP_BYTECODE) $(OFFLINE) RANKCAST_ENGINES=$(ENGINES) \
		$(PYTHON_TOOLS)/python tests/engines/run_oracles.py build --uv $(PYTHON_TOOLS)/uv $(ORACLE_FLAGS)
	$(KEEP_BYTECODE) $(ENGINES)/vllm-0.36.0/bin/python tests/engines/batches/record.py
	$(KEEP_BYTECODE) $(ENGINES)/vllm-0.36.0/bin/python tests/engines/batches/record.py --hybrid
	build/tests/test_vllm_batches
	$(KEEP_BYTECODE) $(OFFLINE) $(PYTHON_TOOLS)/python tests/engines/run_engine.py build/rankcast $(ENGINES)/vllm-0.36.0

# Records what transformers and vLLM make of each model family, and holds rankcast to it.
test-models: venv build/build.ninja
	cmake --build build --target test_models
	@$(PYTHON_TOOLS)/pip install $(PIP_FLAGS) uv
	RANKCAST_ENGINES=$(ENGINES) $(PYTHON_TOOLS)/python tests/models/oracle/record.py $(PYTHON_TOOLS)/uv
	ctest --preset release -R '^models'

test-programs: reference-deps build
	$(KEEP_BYTECODE) $(OFFLINE) PATH="$(CURDIR)/build:$$PATH" PYTHONPATH=python \
		$(REFERENCE_VENV)/bin/python -m pytest -q tests/check/programs

test-python: python-deps build
	$(KEEP_BYTECODE) $(OFFLINE) PATH="$(CURDIR)/build:$$PATH" PYTHONPATH=python $(PYTHON_TOOLS)/pytest -q tests/python

test-packages: python-deps
	$(KEEP_BYTECODE) $(OFFLINE) $(PYTHON_TOOLS)/pytest -q tests/packages

# Some of these commands need the model that test-reference downloads.
test-docs: test-reference
	tests/docs/run_commands.py build/rankcast --only minutes

# This compiles everything twice more, and needs root.
test-install: deb wheel
	tests/packages/git-url
	tests/packages/bare-root packages
	tests/packages/bare-root source

sanitize: deps
	cmake --preset sanitize
	cmake --build --preset sanitize
	ctest --preset sanitize

fuzz: deps
	@scripts/install-packages scripts/fuzz-packages.txt
	cmake --preset fuzz
	tests/fuzz/run $(FUZZ_SECONDS)

gpu-bundle: deps build/build.ninja
	@scripts/install-packages scripts/tool-packages.txt
	cmake --build build --target rankcast rankcast-gpu-bench rankcast-gpu-tests
	scripts/gpu-bundle build $(GPU_BUNDLE)

# A checkout that has been built packs the bundle anew. Any other uses the one that was copied to it.
gpu-check: $(if $(wildcard build/build.ninja),gpu-bundle,$(if $(wildcard $(GPU_BUNDLE)),,gpu-bundle))
	rm -rf build-gpu && mkdir build-gpu && tar -xzf $(GPU_BUNDLE) -C build-gpu --strip-components 1
	build-gpu/enter gpu-check build-gpu/bin gpu-report.md

lint: lint-deps build/build.ninja
	scripts/lint

format: lint-deps
	git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format -i
	$(PYTHON_TOOLS)/ruff format .

curves: build/build.ninja
	cmake --build build --target rankcast-fit
	build/rankcast-fit $(MEASURED_DATA) validate/refit/estimates.yaml deployment/profiles/fitted

deps:
	@scripts/install-packages scripts/packages.txt

venv:
	@echo python3-venv | scripts/install-packages /dev/stdin
	@test -x $(PYTHON_TOOLS)/pip || python3 -m venv .venv

python-deps: venv
	@$(PYTHON_TOOLS)/pip install $(PIP_FLAGS) --no-compile -r scripts/python-requirements.txt

reference-deps: deps
	@scripts/install-packages scripts/tool-packages.txt
	@test -x $(REFERENCE_VENV)/bin/pip || python3 -m venv $(REFERENCE_VENV)
	$(REFERENCE_VENV)/bin/pip install $(PIP_FLAGS) --no-compile -r tests/engine/reference/requirements.txt

lint-deps: deps python-deps
	@cat scripts/tool-packages.txt scripts/lint-packages.txt | scripts/install-packages /dev/stdin
	@$(PYTHON_TOOLS)/pip install $(PIP_FLAGS) -r scripts/lint-requirements.txt

build/build.ninja:
	cmake --preset release $(CMAKE_FLAGS)

clean:
	rm -rf build build-sanitize build-fuzz build-gpu dist
