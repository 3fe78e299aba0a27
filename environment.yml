# Everything that builds, tests and checks the project. `make` installs it.
name: ckpt-opt
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - llvmdev=22.1
  - llvm-tools=22.1
  - antlr=4.13.1
  - antlr-cpp-runtime=4.13.1
  - flatbuffers
  - libdeflate
  - zlib
  - zstd-static
  - eigen
  - lit
  - python=3.12
  - clang-tools=22.1
  - clang-22
  - ruff
  - mypy
