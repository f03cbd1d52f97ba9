# The front door. It needs a C compiler, make and Python 3.11+, and puts the rest in .venv.
#
#   make build     build the package and the ambi command for .venv, and libambi
#   make demo      train, save and run a network    DATA=folder of MNIST-style files
#   make test      run the C and the Python tests
#   make test-large                                 CASES="sum or max"
#                  run every primitive past 2^31 elements, as far as memory allows
#   make test-long refuse every allocation in turn, and run the endurance tests at full length
#   make fuzz      fuzz the parsers; needs clang    MINUTES=10 TARGETS="npy run"
#   make test-threads                               ROUNDS=20
#                  run the tests of threads under ThreadSanitizer; needs gcc
#   make bench     time Ambi beside its peers       ROWS="mlp cnn" PEERS=/path/to/python
#                  or its operators beside NumPy's  ROWS=operators, or ROWS="operators sum float32"
#                  or the compiler's passes         ROWS=passes
#                  or jobs of several ranks         ROWS=ranks
#                  or the pretrained examples       ROWS=pretrained
#   make lint      check formatting and types; needs clang-format and clang-tidy
#   make format    reformat the sources, and rewrite the type stubs and the reference

PYTHON ?= python3
CMAKE_OPTIONS ?=
BIN := $(CURDIR)/.venv/bin
# CMake looks for Ninja on the path.
export PATH := $(BIN):$(PATH)

PYTEST = "$(BIN)/pytest" -q --numprocesses=auto --maxprocesses=4 --dist=worksteal
C_FILES = $(shell git ls-files '*.c' '*.h' '*.inc')
BEST_ISA = $(shell "$(BIN)/python" -c 'import ambi; print(ambi._native.configuration()[0])')
PEERS_OPTION = $(if $(PEERS),--peers "$(PEERS)")
BELOW_avx512 := avx2 baseline
BELOW_avx2 := baseline
BELOW_neon := baseline

.PHONY: build configure demo test test-large test-long test-threads fuzz bench lint format clean

build: configure
	"$(BIN)/cmake" --build build --target _native ambi ambi_command
	ln -sf "$(CURDIR)/build/bin/ambi" "$(BIN)/ambi"

.venv/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Ambi needs Python 3.11+")'
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet 'pip>=25.1'
	"$(BIN)/pip" install --quiet --no-compile --group build --group test --group lint
	echo "$(CURDIR)/python" > "$$("$(BIN)/python" -c 'import site; print(site.getsitepackages()[0])')/ambi.pth"
	touch $@

configure: .venv/installed
	"$(BIN)/cmake" -S . -B build -G Ninja --log-level=WARNING -DAMBI_PYTHON=ON -DAMBI_TESTS=ON \
	    -DPython_EXECUTABLE="$(BIN)/python" $(CMAKE_OPTIONS)

demo: build
	"$(BIN)/python" examples/train_cnn.py --out build/demo $(if $(DATA),--data "$(DATA)")

test: build
	"$(BIN)/cmake" --build build
	"$(BIN)/ctest" --test-dir build --output-on-failure --parallel 2
	$(PYTEST) -m "not jobs"
	"$(BIN)/pytest" -q -m jobs
	for isa in $(BELOW_$(BEST_ISA)); do AMBI_ISA=$$isa "$(BIN)/pytest" -q -m kernels || exit; done

test-large: build
	"$(BIN)/pytest" -v -s -rs tests/large/full_size.py -k "$(CASES)"

test-long: build
	"$(BIN)/cmake" --build build --target test_exhaustion failing_extension
	AMBI_CACHE_DIR="$(CURDIR)/build/kernels" build/test_exhaustion all
	AMBI_FULL_SIZE=1 "$(BIN)/pytest" -q -s tests/processes/test_exhaustion.py \
	    tests/processes/test_endurance.py tests/processes/test_repeatability.py

fuzz: build
	"$(BIN)/python" tests/fuzz/campaign.py $(TARGETS) $(if $(MINUTES),--minutes $(MINUTES))

test-threads: TSAN := $(CURDIR)/build/threads
test-threads: export AMBI_TEST_ROUNDS = $(or $(ROUNDS),5)
test-threads: build
	mkdir -p "$(TSAN)/python"
	tar -C python --exclude='*.so' -c ambi | tar -C "$(TSAN)/python" -x
	"$(BIN)/cmake" -S . -B "$(TSAN)" -G Ninja --log-level=WARNING -DAMBI_PYTHON=ON -DAMBI_TESTS=ON \
	    -DCMAKE_C_COMPILER=gcc -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-Og \
	    -DAMBI_SANITIZE=thread -DAMBI_ONLY_ISA=$(BEST_ISA) -DAMBI_MODULE_DIR="$(TSAN)/python/ambi" \
	    -DPython_EXECUTABLE="$(BIN)/python" $(CMAKE_OPTIONS)
	"$(BIN)/cmake" --build "$(TSAN)" --target _native test_threads test_serving test_cancel
	"$(BIN)/ctest" --test-dir "$(TSAN)" --output-on-failure -R 'test_(threads|serving|cancel)'
	LD_PRELOAD="$$(gcc -print-file-name=libtsan.so)" PYTHONPATH="$(TSAN)/python" \
	    AMBI_NUM_THREADS=2 OPENBLAS_NUM_THREADS=1 \
	    "$(BIN)/python" -m pytest -q --capture=sys tests/processes/test_threads.py -k 'not racing'

bench: build
ifeq ($(firstword $(ROWS)),operators)
	"$(BIN)/python" bench/operators.py $(filter-out operators,$(ROWS))
else ifeq ($(ROWS),passes)
	"$(BIN)/cmake" --build build --target bench_passes
	build/bench_passes
else ifeq ($(firstword $(ROWS)),pretrained)
	"$(BIN)/python" bench/pretrained.py $(filter-out pretrained,$(ROWS)) $(PEERS_OPTION)
else ifeq ($(firstword $(ROWS)),ranks)
	"$(BIN)/python" bench/ranks.py $(filter-out ranks,$(ROWS)) $(PEERS_OPTION)
else
	"$(BIN)/python" bench/run.py $(ROWS) $(PEERS_OPTION)
	$(if $(ROWS),,"$(BIN)/python" bench/overheads.py)
	$(if $(ROWS),,$(if $(shell command -v mpiexec),"$(BIN)/python" bench/ranks.py $(PEERS_OPTION)))
endif

lint: configure
	@clang-format --dry-run --Werror $(C_FILES)
	"$(BIN)/ruff" format --check
	"$(BIN)/ruff" check
	"$(BIN)/mypy"
	"$(BIN)/python" tools/tidy.py build

format: build
	"$(BIN)/python" tools/stubs.py
	@clang-format -i $(C_FILES)
	"$(BIN)/ruff" check --fix-only
	"$(BIN)/ruff" format
	"$(BIN)/python" tools/interface.py

clean:
	rm -rf build dist .venv python/ambi/*.so
