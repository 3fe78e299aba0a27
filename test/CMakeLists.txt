find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(FILECHECK FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)
cmake_path(GET FILECHECK PARENT_PATH LLVM_TEST_TOOLS)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_executable(evaluate Tools/evaluate.cpp)
target_link_libraries(evaluate PRIVATE Verify)
set_target_properties(evaluate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
set_library_path(evaluate $ORIGIN/../bin/lib)

add_custom_target(
  check
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/Tools/run_lit.py
          ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ckpt-opt ckpt-rules ckpt-info ckpt-verify evaluate
  USES_TERMINAL)

add_subdirectory(fuzz)
add_subdirectory(Unit)
