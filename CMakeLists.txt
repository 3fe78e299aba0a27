cmake_minimum_required(VERSION 3.25)
project(ckpt-opt VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections
                    -fdata-sections)
# Shared C++ libraries would take longer to load than a small file takes to convert.
add_link_options(-static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed)

find_package(LLVM 22.1 REQUIRED CONFIG)
find_package(flatbuffers REQUIRED CONFIG)
find_package(libdeflate REQUIRED CONFIG)
find_package(ZLIB REQUIRED)
find_program(ANTLR antlr4 REQUIRED)
find_path(ANTLR_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_RUNTIME libantlr4-runtime.a REQUIRED)

add_subdirectory(grammar)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(test)
