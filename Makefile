# Installs what is missing and calls CMake. The build itself is described in CMakeLists.txt.

PYTHON_TOOLS := .venv/bin
MICROBENCHMARKS ?= ../shared/data/microbench

.PHONY: build demo test sanitize lint format curves bench deps lint-deps clean

build: build/build.ninja
	cmake --build build --target rankcast

demo: deps
	@$(MAKE) --no-print-directory build
	build/rankcast plan --config examples/plan-70b.yaml

test: deps
	cmake --preset release $(CMAKE_FLAGS)
	cmake --build --preset release
	ctest --preset release

sanitize: deps
	cmake --preset sanitize
	cmake --build --preset sanitize
	ctest --preset sanitize

lint: lint-deps build/build.ninja
	scripts/lint

format: lint-deps
	git ls-files -co --exclude-standard '*.cpp' '*.hpp' | xargs clang-format -i
	$(PYTHON_TOOLS)/ruff format .

curves: build/build.ninja
	cmake --build build --target rankcast-fit
	build/rankcast-fit $(MICROBENCHMARKS) sim/cost/curves.yaml

bench: build
	bench/simulate_speed.py $(BENCH_FLAGS)

deps:
	@scripts/install-packages scripts/packages.txt

lint-deps: deps
	@scripts/install-packages scripts/lint-packages.txt
	@test -x $(PYTHON_TOOLS)/pip || python3 -m venv .venv
	@$(PYTHON_TOOLS)/pip install --quiet --disable-pip-version-check -r scripts/lint-requirements.txt

build/build.ninja:
	cmake --preset release $(CMAKE_FLAGS)

clean:
	rm -rf build build-sanitize
