# Makes the programs need only glibc, wherever the build's bin/ or the installed prefix is moved.
set(prefix "")
if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR}/)
  install(TARGETS ${programs} DESTINATION ${SKBUILD_SCRIPTS_DIR})
  set(installed ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS ${programs} DESTINATION bin)
  set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin")
endif()
install(FILES ckpt-aten/CMakeLists.txt ckpt-aten/Allowance.h ckpt-aten/build.py ckpt-aten/main.cpp
              ../lib/Aten/Wire.h
        DESTINATION ${prefix}share/ckpt-opt/ckpt-aten)

# conda-forge has no static libdeflate, and LLVM names the shared zlib.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin/lib)
foreach(library libdeflate::libdeflate_shared=libdeflate.so.0 ZLIB::ZLIB=libz.so.1)
  string(REPLACE "=" ";" library ${library})
  list(POP_FRONT library target name)
  get_target_property(path ${target} LOCATION)
  file(REAL_PATH ${path} path)
  configure_file(${path} ${PROJECT_BINARY_DIR}/bin/lib/${name} COPYONLY)
  install(FILES ${path} DESTINATION ${prefix}lib/ckpt-opt RENAME ${name})
endforeach()

# Has a program of the build tree find its libraries in `folder`, and nowhere else.
function(set_library_path program folder)
  # Otherwise CMake pads the RPATH with empty entries, each of which means the current folder.
  set_target_properties(${program} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                              INSTALL_RPATH $ORIGIN/../lib/ckpt-opt)
  add_custom_command(
    TARGET ${program} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DFOLDER=${folder}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/SetLibraryPath.cmake)
endfunction()

foreach(program ${programs})
  set_library_path(${program} $ORIGIN/lib)
  install(CODE "file(RPATH_SET FILE \"${installed}/${program}\" NEW_RPATH $ORIGIN/../lib/ckpt-opt)")
endforeach()
