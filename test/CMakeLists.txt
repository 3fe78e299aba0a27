find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(FILECHECK FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)
cmake_path(GET FILECHECK PARENT_PATH LLVM_TEST_TOOLS)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(
  check
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/Tools/run_lit.py
          ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ckpt-opt ckpt-rules ckpt-info
  USES_TERMINAL)

add_subdirectory(fuzz)
