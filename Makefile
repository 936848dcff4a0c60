# A thin front to CMake. docs/internals/development.md describes the targets.
VENV := build-venv
BENCH_ARGS :=
DEMO := runs/demo
PREFIX := /usr/local
# Debian's own, which sees the modules that apt installs.
PYTHON := /usr/bin/python3

# $(call compile,FOLDER,CMAKE OPTIONS,TARGETS)
define compile
	@cmake -B $(1) -G Ninja --log-level=WARNING $(2)
	@cmake --build $(1) --target $(3)
endef

.PHONY: all field cuda demo test install package package-arm wheel bench clean

all:
	@scripts/install-packages full
	$(call compile,build,-DWEEDSIGHT_TESTS=OFF,product)

field:
	@scripts/install-packages field
	$(call compile,build-field,-DWEEDSIGHT_TESTS=OFF -DWEEDSIGHT_FIELD=ON,product)

cuda:
	@scripts/install-packages full cuda
	$(call compile,build-cuda,-DWEEDSIGHT_TESTS=OFF -DWEEDSIGHT_CUDA=ON,product)

demo: all
	build/weedsight simulate -o $(DEMO)
	@echo "The ground is synthetic. With labelled photographs, add --ground DATA."

test:
	@scripts/install-packages full mpi test python-test
	$(call compile,build,-DWEEDSIGHT_TESTS=ON -DWEEDSIGHT_PYTHON=$(PYTHON),all)
	ctest --test-dir build -j $$(nproc) --output-on-failure --no-tests=error

install: all
	@sudo=$$(mkdir -p "$(DESTDIR)$(PREFIX)" 2>/dev/null && test -w "$(DESTDIR)$(PREFIX)" || echo sudo); set -x; \
	$$sudo env DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)" && \
	case "$(DESTDIR)$(PREFIX)" in /usr | /usr/local) $$sudo /sbin/ldconfig ;; esac

package: all
	@scripts/install-packages package
	cpack --config build/CPackConfig.cmake

package-arm:
	@scripts/install-packages field test arm package
	scripts/package-arm arm64

wheel:
	@scripts/install-packages wheel
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	rm -f dist/weedsight-*.whl
	$(VENV)/bin/pip wheel --no-deps --wheel-dir dist .

bench: all field
	@scripts/install-packages bench
	@cmake --build build --target bridge
	@scripts/install-python $(VENV) bench/requirements.txt bench/peers.txt
	$(VENV)/bin/python -m bench $(BENCH_ARGS)

clean:
	rm -rf build build-*/
