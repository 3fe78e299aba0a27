# Runs during the build, so it cannot link the library that embeds its output.
add_executable(ckpt-pack ckpt-pack/main.cpp)
target_link_libraries(ckpt-pack PRIVATE Rules)

foreach(program ckpt-opt ckpt-rules ckpt-info)
  add_executable(${program} ${program}/main.cpp)
  target_link_libraries(${program} PRIVATE Info)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
