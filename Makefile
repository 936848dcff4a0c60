# A thin front to CMake. docs/development.md describes the targets.
VENV := build-venv
BENCH_ARGS :=
DEMO := runs/demo

# $(call compile,FOLDER,CMAKE OPTIONS,TARGETS)
define compile
	@cmake -B $(1) -G Ninja --log-level=WARNING $(2)
	@cmake --build $(1) --target $(3)
endef

.PHONY: all field cuda demo test bench clean

all:
	@scripts/install-packages full
	$(call compile,build,-DWEEDSIGHT_TESTS=OFF,weedsight)

field:
	@scripts/install-packages field
	$(call compile,build-field,-DWEEDSIGHT_TESTS=OFF -DWEEDSIGHT_FIELD=ON,weedsight)

cuda:
	@scripts/install-packages full cuda
	$(call compile,build-cuda,-DWEEDSIGHT_TESTS=OFF -DWEEDSIGHT_CUDA=ON,weedsight)

demo: all
	build/weedsight simulate -o $(DEMO)
	@echo "The ground is synthetic. With labelled photographs, add --ground DATA."

test:
	@scripts/install-packages full mpi test
	$(call compile,build,-DWEEDSIGHT_TESTS=ON,all)
	ctest --test-dir build -j $$(nproc) --output-on-failure --no-tests=error

bench: all field
	@scripts/install-packages bench
	@cmake --build build --target bridge
	@scripts/install-python $(VENV) bench/requirements.txt bench/peers.txt
	$(VENV)/bin/python -m bench $(BENCH_ARGS)

clean:
	rm -rf build build-*/
