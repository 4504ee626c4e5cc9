# A front for CMake. On Debian, each target first installs the packages that it lacks.
#
#   make            the library, build/odelock and build/odelock-bench
#   make demo       fit a generated example and predict with the model
#   make test       build and run every test
#   make sanitize   the same under AddressSanitizer and UndefinedBehaviorSanitizer
#   make lint       formatters, linters and the type checker
#   make install    into PREFIX, under DESTDIR if that is set
#   make clean

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
export CMAKE_GENERATOR ?= Ninja

BUILD_PACKAGES = gcc libc6-dev cmake ninja-build pkgconf libglib2.0-dev libjansson-dev \
                 libopenblas-dev liblapacke-dev libmagic-dev libcsv-dev libzip-dev
TEST_PACKAGES = $(BUILD_PACKAGES) libcmocka-dev libsundials-dev python3-pytest python3-numpy
LINT_PACKAGES = $(TEST_PACKAGES) git clang-format clang-tidy libomp-dev python3-venv

CONFIGURE = cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
DEMO = $(BUILD)/demo

.PHONY: all demo test sanitize lint install clean
.NOTPARALLEL:

all:
	@tools/need-packages $(BUILD_PACKAGES)
	$(CONFIGURE) -DODELOCK_BUILD_TESTS=OFF
	$(COMPILE)

demo: all
	@mkdir -p $(DEMO)
	$(BUILD)/odelock example pendulum -o $(DEMO)/pendulum.csv
	$(BUILD)/odelock fit $(DEMO)/pendulum.csv --series series -o $(DEMO)/pendulum.safetensors
	$(BUILD)/odelock predict $(DEMO)/pendulum.safetensors $(DEMO)/pendulum.csv -o $(DEMO)/predicted.csv
	@head -n 5 $(DEMO)/predicted.csv

test:
	@tools/need-packages $(TEST_PACKAGES)
	$(CONFIGURE) -DODELOCK_BUILD_TESTS=ON
	$(COMPILE)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize CMAKE_FLAGS="$(CMAKE_FLAGS) -DODELOCK_SANITIZE=ON"

lint:
	@tools/need-packages $(LINT_PACKAGES)
	$(CONFIGURE) -DODELOCK_BUILD_TESTS=ON
	$(COMPILE)
	tools/lint $(BUILD)

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD)
