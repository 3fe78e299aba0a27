# A front door to CMake: installs the toolchain of environment.yml if need be, and builds with it.
.PHONY: all demo wheel test sanitize fuzz matrix sweep verify-matrix distributed bench \
  real-adapter real-repositories script-operators real-scripts real-ports check format

# The real releases that judge the output in `make test`.
RELEASES = 1.9 2.13
# Those of `make matrix`: each a release to install, or RELEASE=PYTHON.
MATRIX = 1.1 1.4 1.6 1.9 1.11 1.13 2.5 2.13 2.16
# Those of `make sweep`, and the seed from which it draws.
SWEEP = 1.1 1.6 1.9 1.11 1.13 2.1 2.5 2.8 2.13 2.16
SEED = 1
# Those of `make distributed`.
DISTRIBUTED = 2.1 2.3 2.4 2.5 2.8 2.13 2.16
# How long `make fuzz` runs each target. TARGETS=pickle names some.
SECONDS_EACH = 600
installed = $$(tools/maintainers/provision/install-release $(1))

TOOLCHAIN = $(eval TOOLCHAIN := $(or $(shell tools/maintainers/provision/provision environment.yml),\
  $(error the toolchain could not be installed)))$(TOOLCHAIN)
WITH_TOOLS = PATH="$(TOOLCHAIN)/bin:$$PATH" CCACHE_BASEDIR="$(CURDIR)" CCACHE_NOHASHDIR=1

all: build/toolchain
	@$(WITH_TOOLS) cmake --build build

# CMake cannot change its compiler in place, so a new toolchain starts afresh.
CONFIGURE = $(WITH_TOOLS) cmake --fresh -S . -B $(@D) -G Ninja -DCMAKE_PREFIX_PATH="$(TOOLCHAIN)" \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

build/toolchain: environment.yml Makefile
	release=$(call installed,2.13) && $(CONFIGURE) -DTORCH_PYTHON="$${release#*=}" \
	  -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
	echo "$(TOOLCHAIN)" > $@

build/sanitized/toolchain: environment.yml
	$(CONFIGURE) -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCKPT_SANITIZE=ON
	echo "$(TOOLCHAIN)" > $@

demo: build/toolchain
	@$(WITH_TOOLS) cmake --build build --target ckpt-opt
	build/bin/ckpt-opt test/Inputs/matrix/0.2-py2/module.autoencoder.pth --target=torch-2.13 \
	  --map-location=cpu -o build/autoencoder.pth

# The toolchain's sysroot is glibc 2.28, which is what the tag promises.
wheel:
	@builder=$$(tools/maintainers/provision/provision python=3.12 scikit-build-core wheel) && rm -rf dist && \
	  $(WITH_TOOLS) "$$builder/bin/python" -m pip wheel --quiet --no-build-isolation -w dist . \
	    -C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON && \
	  "$$builder/bin/wheel" tags --remove --platform-tag manylinux_2_28_$$(uname -m) dist/*.whl

# What a user has instead of our toolchain: pip's lit and filecheck, and zsh.
build/user-tools/bin/zsh:
	@shell=$$(tools/maintainers/provision/provision zsh) && $(WITH_TOOLS) python -m venv build/user-tools && \
	  $(@D)/pip install --quiet lit filecheck && ln -sf "$$shell/bin/zsh" $@

test: all wheel build/user-tools/bin/zsh
	@releases=$(call installed,$(RELEASES)) && \
	  fleet=$$(tools/maintainers/provision/provision python=3.12 distributed fsspec s3fs seaweedfs paramiko) && \
	  oldest=$$(tools/maintainers/provision/provision python=3.7 fsspec) && \
	  CKPT_OPT_USER_TOOLS="$(CURDIR)/build/user-tools" CKPT_OPT_FLEET="$$fleet" CKPT_OPT_OLDEST_PYTHON="$$oldest/bin/python" \
	  CKPT_OPT_RELEASES="$$releases" $(WITH_TOOLS) cmake --build build --target check

sanitize: build/sanitized/toolchain
	@releases=$(call installed,$(RELEASES)) && \
	  CKPT_OPT_RELEASES="$$releases" $(WITH_TOOLS) cmake --build $(<D) --target check

fuzz: build/sanitized/toolchain
	@$(WITH_TOOLS) cmake --build $(<D)
	@$(WITH_TOOLS) python test/Tools/fuzzing.py $(<D) --seconds $(SECONDS_EACH) $(TARGETS)

matrix: all
	@$(WITH_TOOLS) python test/Tools/refused_cells.py --tool build/bin/ckpt-opt
	@releases=$(call installed,$(foreach r,$(MATRIX),$(if $(findstring =,$r),,$r))) && \
	  $(WITH_TOOLS) python test/Tools/matrix.py --tool build/bin/ckpt-opt -v --min-ok 0.97 \
	  $$releases $(foreach r,$(MATRIX),$(if $(findstring =,$r),$r))

sweep: all
	@releases=$(call installed,$(SWEEP)) && \
	  $(WITH_TOOLS) python test/Tools/sweep/sweep.py --tool build/bin/ckpt-opt --seed $(SEED) $$releases

verify-matrix: all
	@$(WITH_TOOLS) CKPT_ATEN=build/bin/ckpt-aten python test/Tools/verify_matrix.py \
	  --tool build/bin/ckpt-opt --evaluate build/test/evaluate 0.1.10 0.3 $(MATRIX)

distributed: all
	@releases=$(call installed,$(DISTRIBUTED)) && \
	  $(WITH_TOOLS) python test/Tools/distributed/check.py --tool build/bin/ckpt-opt \
	    --cases test/Distributed/Inputs/cases $$releases && \
	  $(WITH_TOOLS) python test/Tools/distributed/resuming.py build/bin/ckpt-opt $$releases

PEERS = tools/maintainers/provision/provision 'pytorch 2.13.* cpu*' python=3.12 numpy safetensors \
  transformers peft

bench: all
	@peers=$$($(PEERS)) && $(WITH_TOOLS) python -B test/bench/bench.py --python "$$peers/bin/python" \
	  --tool build/bin/ckpt-opt --folder build/bench $(BENCH)

real-adapter: all
	@peers=$$($(PEERS)) && "$$peers/bin/python" -B test/Tools/real_adapter.py build/bin/ckpt-opt build/adapter

# The second environment has the previous generation of transformers, and diffusers.
real-repositories: all
	@new=$$($(PEERS)) && old=$$(tools/maintainers/provision/provision 'pytorch 2.13.* cpu*' \
	    python=3.12 numpy transformers=4 diffusers peft) && \
	  for peers in "$$new" "$$old"; do \
	    "$$peers/bin/python" -B test/Tools/real_repositories.py build/bin/ckpt-opt || exit 1; done

VISION = tools/maintainers/provision/provision 'pytorch 2.13.* cpu*' python=3.12 numpy torchvision \
  transformers=4 hypothesis scipy

# PyTorch's table of operators imports expecttest, which only PyPI has.
script-operators: all
	@vision=$$($(VISION)) && $(WITH_TOOLS) python -m pip install --quiet --upgrade --target build/expecttest expecttest && \
	  PYTHONPATH=build/expecttest "$$vision/bin/python" -B test/Tools/script/operators.py build/bin/ckpt-opt

real-scripts: all
	@vision=$$($(VISION)) && old=$(call installed,1.9) && $(WITH_TOOLS) "$$vision/bin/python" -B \
	  test/Tools/script/real_models.py build/bin/ckpt-opt "$(CURDIR)/build/scripts" "$$old"

real-ports: all
	@new=$$(tools/maintainers/provision/provision 'pytorch 2.13.* cpu*' python=3.12 numpy torchvision timm transformers) && \
	  old=$$(tools/maintainers/provision/provision 'pytorch 1.13.* cpu*' python=3.9 'numpy<2' 'mkl<2024.1' \
	    torchvision timm=0.6 'transformers<4.30') && \
	  "$$new/bin/python" -B test/Tools/real_ports.py build/bin build/ports "$$old/bin/python"

check: all
	@$(WITH_TOOLS) .ci/checks

format: all
	@build/bin/ckpt-rules format rules/*/*.rules
	@$(WITH_TOOLS) sh -c 'git ls-files -co --exclude-standard "*.h" "*.cpp" | xargs clang-format -i; ruff format'
