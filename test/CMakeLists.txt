find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(FILECHECK FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)
cmake_path(GET FILECHECK PARENT_PATH LLVM_TEST_TOOLS)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_executable(evaluate Tools/evaluate.cpp)
target_link_libraries(evaluate PRIVATE Verify)
set_target_properties(evaluate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
set_library_path(evaluate $ORIGIN/../bin/lib)

add_executable(script-rules Tools/script-rules.cpp)
target_link_libraries(script-rules PRIVATE Translate)
set_target_properties(script-rules PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
set_library_path(script-rules $ORIGIN/../bin/lib)

# ckpt-opt with bugs in its planners, whose objects take the place of those in the libraries.
add_executable(planted Tools/planted.cpp)
foreach(source Keys/KeyPlanner Keys/TensorPlanner Functions/TensorArithmetic)
  set(right ${PROJECT_SOURCE_DIR}/lib/Rules/${source}.cpp)
  cmake_path(GET right FILENAME wrong)
  add_custom_command(
    OUTPUT ${wrong}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/Tools/plant_bugs.py ${right} ${wrong}
    DEPENDS ${right} Tools/plant_bugs.py)
  target_sources(planted PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${wrong})
endforeach()
target_link_libraries(planted PRIVATE Verify)
set_target_properties(planted PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
set_library_path(planted $ORIGIN/../bin/lib)

add_custom_target(
  check
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/Tools/run_lit.py
          ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ckpt-opt ckpt-rules ckpt-info ckpt-verify evaluate planted script-rules
  USES_TERMINAL)

add_subdirectory(fuzz)
add_subdirectory(Unit)
