# A program of unit tests, which sees only the library that it tests. A .test file here runs it.
function(add_unit_test name library)
  string(TOLOWER unit-${name} program)
  add_executable(${program} ${name}.cpp)
  target_link_libraries(${program} PRIVATE ${library})
  set_library_path(${program} $ORIGIN/../../bin/lib)
  add_dependencies(check ${program})
endfunction()

add_unit_test(Data Data)
add_unit_test(IR IR)
add_unit_test(Patterns Rules)
