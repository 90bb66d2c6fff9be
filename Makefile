# Each target first creates the tools and libraries of environment.yml in .conda/.

ENV := $(CURDIR)/.conda
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
export PATH := $(ENV)/bin:$(PATH)
export CMAKE_CXX_COMPILER_LAUNCHER := $(ENV)/bin/ccache
export CCACHE_DIR ?= $(ENV)/ccache
CMAKE := "$(ENV)/bin/cmake"
PYTHON := "$(ENV)/bin/python"
# A compiler takes up to 1 GB, so more jobs than cores gain nothing and may exhaust the memory.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD := $(CMAKE) --build build --parallel $(JOBS)
SOURCES = $(shell git ls-files '*.cc' '*.h')

.PHONY: command python demo test test-parts test-address test-thread fuzz test-install docs lint format bench wheel clean

command: build/build.ninja
	$(BUILD) --target expfam_command

python: build/build.ninja
	$(BUILD) --target _core
	@$(PYTHON) -c 'import site; print("$(CURDIR)/python", file=open(site.getsitepackages()[0] + "/expfam.pth", "w"))'

demo: command
	$(BUILD) --target million_rows
	build/examples/million_rows
	build/bin/expfam fit examples/doctors.csv 'deaths ~ smoker + age + offset(log(years))' --family poisson

test: command python
	$(BUILD)
	"$(ENV)/bin/ctest" --test-dir build --parallel $(JOBS) --output-on-failure
	$(PYTHON) -m pytest

REGRESSION := $(patsubst %,tests/python/test_%.py,solver families inference survey multinomial penalty)
test-parts: command python
	printf 'stream\ndask\n' | xargs -P $(JOBS) -n 1 $(PYTHON) -m pytest -p no:cacheprovider $(REGRESSION) --shadow

# The same tests under the sanitizers, but for those that measure memory. Python never frees all,
# and the thread sanitizer cannot follow the threads of Polars' allocator.
test-address test-thread: test-%: build/%/build.ninja
	$(CMAKE) --build build/$* --parallel $(JOBS)
	"$(ENV)/bin/ctest" --test-dir build/$* --parallel $(JOBS) --output-on-failure
	cp python/expfam/*.py* build/$*/python/expfam
	ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1:die_after_fork=0:detect_deadlocks=0:ignore_noninstrumented_modules=1 \
	  _RJEM_MALLOC_CONF=background_thread:false \
	  EXPFAM_BUILD=build/$* PYTHONHOME="$(ENV)" PYTHONPATH="$(CURDIR)/build/$*/python" \
	  build/$*/python/interpreter -m pytest -m 'not memory' $(TESTS)

FUZZ_SECONDS ?= 600
fuzz: build/address/build.ninja
	$(CMAKE) --build build/address --parallel $(JOBS) --target expfam_fuzz
	printf '%s $(FUZZ_SECONDS)\n' formula spec saved csv | xargs -P $(JOBS) -n 2 fuzz/run.sh

test-install: command wheel
	tests/install.sh

docs: .conda/ready
	NO_MKDOCS_2_WARNING=1 $(PYTHON) -m mkdocs build

lint: build/build.ninja
	"$(ENV)/bin/clang-format" --dry-run --Werror $(SOURCES)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	git ls-files '*.cc' | xargs -P $(JOBS) -n 1 "$(ENV)/bin/clang-tidy" -p build --quiet --extra-arg=-isystem"$(ENV)/include"

format: .conda/ready
	"$(ENV)/bin/clang-format" -i $(SOURCES)
	$(PYTHON) -m ruff format

bench: command python bench/.conda/ready
	$(BUILD) --target expfam_bench expfam_library expfam_read
	PATH="$(CURDIR)/bench/.conda/bin:$$PATH" PYTHONPATH=python bench/.conda/bin/python bench/ratios.py
	build/bench/expfam_bench
	$(PYTHON) bench/distributions.py
	$(PYTHON) bench/stream.py
	$(PYTHON) bench/reports.py

wheel: .conda/ready
	rm -rf dist
	CXX="$(ENV)/bin/c++" CMAKE_PREFIX_PATH="$(ENV)" $(PYTHON) -m pip wheel . --no-deps --no-build-isolation --wheel-dir dist

clean:
	rm -rf "$(ENV)/ccache" build dist python/expfam/*.so

CONFIGURE = $(CMAKE) -S . -B $(@D) -G Ninja -DCMAKE_PREFIX_PATH="$(ENV)" -DPython_EXECUTABLE=$(PYTHON) \
  -DEXPFAM_PYTHON=ON -DEXPFAM_DEVELOP=ON

build/build.ninja: .conda/ready
	$(CONFIGURE) -DCMAKE_CXX_COMPILER="$(ENV)/bin/c++" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
	@touch $@

build/address/build.ninja: SANITIZE := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
build/thread/build.ninja: SANITIZE := -fsanitize=thread
build/address/build.ninja build/thread/build.ninja: .conda/ready
	$(CONFIGURE) -DCMAKE_CXX_COMPILER="$(ENV)/bin/clang++-22" -DCMAKE_BUILD_TYPE=Checked -DCMAKE_CXX_FLAGS='-O1 $(SANITIZE)'
	@touch $@

.conda/ready: environment.yml
bench/.conda/ready: bench/environment.yml
.conda/ready bench/.conda/ready:
	$(if $(CONDA),,$(error Install micromamba, mamba or conda: the build gets its compiler and libraries from conda-forge))
	rm -rf $(@D)
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/$(@D)" --file $(dir $(@D))environment.yml
	@touch $@
