# Stands alone: it needs a C++ compiler and the PyTorch of the interpreter TORCH_PYTHON, not LLVM.
# PyTorch's own CMake package is left aside, since for a CUDA wheel it demands the CUDA toolkit.
cmake_minimum_required(VERSION 3.19)
project(ckpt-aten LANGUAGES CXX)

set(TORCH_PYTHON python3 CACHE STRING "The interpreter whose PyTorch ckpt-aten links")
execute_process(
  COMMAND ${TORCH_PYTHON} -c "import re, torch
loaded = re.findall(r'/.*/lib(?!cuda[.]|curl|nvidia)(?:cu|nv|nccl)[^/]*[.]so[.0-9]*$',
                    open('/proc/self/maps').read(), re.M)
print(torch.__path__[0], torch.__version__, int(torch.compiled_with_cxx11_abi()),
      int(bool(torch.version.cuda)), *sorted(set(loaded)), sep=';', end='')"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  OUTPUT_VARIABLE facts
  ERROR_VARIABLE complaint
  RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "${TORCH_PYTHON} cannot import torch: ${complaint}")
endif()
list(POP_FRONT facts package release abi cuda)

# A wheel holds the headers and libraries in the package; conda has links there to its own.
set(libraries torch torch_cpu c10)
if(cuda)
  list(APPEND libraries torch_cuda c10_cuda)
endif()
file(REAL_PATH ${package}/lib/libc10.so first)
get_filename_component(folder ${first} DIRECTORY)
list(TRANSFORM libraries REPLACE ".+" "${folder}/lib\\0.so")
# `import torch` looks for NVIDIA's libraries all over sys.path, where no RPATH of its own leads.
list(APPEND libraries ${facts})

add_executable(ckpt-aten main.cpp)
set_target_properties(ckpt-aten PROPERTIES CXX_STANDARD 20)
# An installed copy has Wire.h beside main.cpp, where the compiler looks first.
target_include_directories(ckpt-aten PRIVATE ../../lib/Aten)
target_include_directories(ckpt-aten SYSTEM PRIVATE ${folder}/../include)
target_compile_definitions(ckpt-aten PRIVATE _GLIBCXX_USE_CXX11_ABI=${abi} CKPT_HAS_CUDA=${cuda}
                                             CKPT_TORCH_VERSION="${release}")
# Nothing names a symbol of the CUDA libraries: they register their kernels as they load.
target_link_options(ckpt-aten PRIVATE LINKER:--no-as-needed,--allow-shlib-undefined)
target_link_libraries(ckpt-aten PRIVATE ${libraries} ${CMAKE_DL_LIBS})
