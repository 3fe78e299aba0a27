set(generated ${CMAKE_CURRENT_BINARY_DIR})

foreach(schema Profiles Rules)
  add_custom_command(
    OUTPUT ${schema}_generated.h
    COMMAND flatbuffers::flatc --cpp --cpp-std c++17 --gen-object-api -o ${generated}
            ${CMAKE_CURRENT_SOURCE_DIR}/${schema}.fbs
    DEPENDS ${schema}.fbs)
endforeach()
add_library(Schemas INTERFACE Profiles_generated.h Rules_generated.h)
target_include_directories(Schemas SYSTEM INTERFACE ${generated})
target_link_libraries(Schemas INTERFACE flatbuffers::flatbuffers)

# Its launcher looks for java on the path.
cmake_path(GET ANTLR PARENT_PATH antlrFolder)
foreach(grammar Rules Script)
  add_custom_command(
    OUTPUT ${grammar}Lexer.cpp ${grammar}Lexer.h ${grammar}Parser.cpp ${grammar}Parser.h
    COMMAND ${CMAKE_COMMAND} -E env "PATH=${antlrFolder}:$ENV{PATH}"
            ${ANTLR} -Dlanguage=Cpp -Werror -no-listener -package ckpt::grammar -o ${generated}
            ${grammar}.g4
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${grammar}.g4)
endforeach()
add_library(Grammar STATIC RulesLexer.cpp RulesParser.cpp ScriptLexer.cpp ScriptParser.cpp)
target_compile_options(Grammar PRIVATE -w -Os)
target_include_directories(Grammar SYSTEM PUBLIC ${generated} ${ANTLR_INCLUDE})
target_link_libraries(Grammar PUBLIC ${ANTLR_RUNTIME})
