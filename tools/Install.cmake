# Installs the programs so that they need only glibc, wherever the prefix is moved.
set(prefix "")
if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR}/)
  install(TARGETS ${programs} DESTINATION ${SKBUILD_SCRIPTS_DIR})
  set(installed ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS ${programs} DESTINATION bin)
  set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin")
endif()
install(FILES ckpt-aten/CMakeLists.txt ckpt-aten/Wire.h ckpt-aten/build.py ckpt-aten/main.cpp
        DESTINATION ${prefix}share/ckpt-opt/ckpt-aten)

# conda-forge has no static libdeflate, and LLVM names the shared zlib.
foreach(library libdeflate::libdeflate_shared=libdeflate.so.0 ZLIB::ZLIB=libz.so.1)
  string(REPLACE "=" ";" library ${library})
  list(POP_FRONT library target name)
  get_target_property(path ${target} LOCATION)
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION ${prefix}lib/ckpt-opt RENAME ${name})
endforeach()

set(libraries $ORIGIN/../lib/ckpt-opt)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH ${libraries})
# conda's compiler adds its own folder to every RPATH, which INSTALL_RPATH leaves there.
foreach(program ${programs})
  install(CODE "file(RPATH_SET FILE \"${installed}/${program}\" NEW_RPATH ${libraries})")
endforeach()
