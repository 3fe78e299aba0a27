# One static library a folder. Its headers are reached through a folder of its own in the build
# tree, so a library that includes a layer which it does not name here fails to compile.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${headers}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${headers})
  target_link_libraries(${name} ${ARGN})
endfunction()

add_layer(Support PUBLIC LLVMSupport ${CMAKE_DL_LIBS}
          PRIVATE libdeflate::libdeflate_shared ZLIB::ZLIB ${ZSTD})
target_include_directories(Support SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
add_layer(Data PUBLIC Support PRIVATE Eigen3::Eigen)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(MultiplyWithAvx2 OBJECT Data/Multiply.cpp)
  target_include_directories(MultiplyWithAvx2 PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/headers/Data)
  target_link_libraries(MultiplyWithAvx2 PRIVATE Eigen3::Eigen)
  target_compile_options(MultiplyWithAvx2 PRIVATE -mavx2 -mfma)
  target_compile_definitions(MultiplyWithAvx2 PRIVATE CKPT_FOR_AVX2 Eigen=EigenWithAvx2)
  target_sources(Data PRIVATE $<TARGET_OBJECTS:MultiplyWithAvx2>)
endif()
add_layer(IR PUBLIC Data)
add_layer(Pickle PUBLIC IR)
add_layer(Container PUBLIC Pickle)
add_layer(Syntax PUBLIC Support PRIVATE Grammar)
add_layer(Script PUBLIC Container Syntax)
add_layer(Target PUBLIC Pickle Schemas)
add_layer(Torch PUBLIC Container Target)
add_layer(Text PUBLIC Torch)
add_layer(Rules PUBLIC Torch PRIVATE Grammar)
add_layer(BuiltIn PUBLIC Rules)
add_layer(Translate PUBLIC BuiltIn Script)
add_layer(Formats PUBLIC BuiltIn Script Text)
add_layer(Passes PUBLIC Formats)
add_layer(Driver PUBLIC Passes Translate)
add_layer(Infer PUBLIC Driver)
add_layer(Info PUBLIC Infer)
# The evaluator sees the IR alone, so that it can share no mistake with the rules.
add_layer(Aten PUBLIC IR)
add_layer(Layers PUBLIC Aten)
add_layer(Verify PUBLIC Layers Driver)
target_compile_definitions(Driver PRIVATE CKPT_VERSION="${PROJECT_VERSION}")

# The built-in profiles and rules are compiled here and embedded, so start-up parses nothing.
function(embed_pack kind)
  file(GLOB inputs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  list(TRANSFORM inputs PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  set(pack ${CMAKE_CURRENT_BINARY_DIR}/${kind}.pack)
  add_custom_command(
    OUTPUT ${pack}
    COMMAND ckpt-pack ${kind} ${pack} ${inputs}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ckpt-pack ${paths})
  set_property(SOURCE BuiltIn/Packs.s APPEND PROPERTY OBJECT_DEPENDS ${pack})
endfunction()

set(rules ${PROJECT_SOURCE_DIR}/rules)
embed_pack(profiles ${rules}/releases/*.json)
embed_pack(rules ${rules}/torch/*.rules ${rules}/python/*.rules ${rules}/libraries/*.rules
           ${rules}/weights/*.rules)
target_sources(BuiltIn PRIVATE BuiltIn/Packs.s)
file(GLOB embedded ${rules}/script/*.* ${rules}/python/*.py)
set_property(SOURCE BuiltIn/Packs.s APPEND PROPERTY OBJECT_DEPENDS ${embedded})
set_property(SOURCE BuiltIn/Packs.s PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR} ${rules})
