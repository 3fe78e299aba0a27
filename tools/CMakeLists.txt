# Runs during the build, so it cannot link the library that embeds its output.
add_executable(ckpt-pack maintainers/ckpt-pack/main.cpp)
target_link_libraries(ckpt-pack PRIVATE Rules)

set(programs ckpt-opt ckpt-rules ckpt-info ckpt-verify)
# As with LLVM's own driver, one executable holds them all, since they share nearly all their code.
list(TRANSFORM programs APPEND /main.cpp OUTPUT_VARIABLE mains)
add_executable(ckpt-opt ckpt-opt/convert.cpp ${mains})
target_link_libraries(ckpt-opt PRIVATE Info Verify)
# A wheel cannot hold symbolic links.
foreach(program ckpt-rules ckpt-info ckpt-verify)
  add_executable(${program} ckpt-opt/launcher.cpp)
  target_compile_definitions(${program} PRIVATE CKPT_PROGRAM="${program}")
  add_dependencies(${program} ckpt-opt)
endforeach()
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(Install.cmake)

# Without TORCH_PYTHON, ckpt-verify builds its engine at the first use, from the copy in share/.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ckpt-opt)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ckpt-aten ${PROJECT_BINARY_DIR}/share/ckpt-opt/ckpt-aten
     SYMBOLIC)
if(TORCH_PYTHON)
  add_subdirectory(ckpt-aten)
  set_target_properties(ckpt-aten PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  # It must share libtorch's C++ library.
  get_target_property(options ckpt-aten LINK_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^-static-")
  set_target_properties(ckpt-aten PROPERTIES LINK_OPTIONS "${options}")
  add_dependencies(ckpt-verify ckpt-aten)
endif()
