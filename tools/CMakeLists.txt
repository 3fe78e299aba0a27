# Runs during the build, so it cannot link the library that embeds its output.
add_executable(ckpt-pack ckpt-pack/main.cpp)
target_link_libraries(ckpt-pack PRIVATE Rules)

foreach(program ckpt-opt ckpt-rules ckpt-info ckpt-verify)
  add_executable(${program} ${program}/main.cpp)
  target_link_libraries(${program} PRIVATE Info Verify)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()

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
