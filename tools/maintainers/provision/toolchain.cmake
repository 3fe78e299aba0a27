# Builds with the toolchain of environment.yml, which it installs if need be. `pip install` uses it.
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
# pip's PYTHONPATH would hide the installer's own packages from it.
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${CMAKE_CURRENT_LIST_DIR}/provision
          ${root}/environment.yml
  OUTPUT_VARIABLE toolchain OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(CMAKE_PREFIX_PATH ${toolchain})
set(CMAKE_C_COMPILER ${toolchain}/bin/gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/g++)
set(CMAKE_CXX_COMPILER_LAUNCHER ${toolchain}/bin/ccache base_dir=${root} hash_dir=false)
