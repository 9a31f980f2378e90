# Built only where llama.cpp is installed: on CMake's own search path, or where
# tests/interop/install puts it.
if(DEFINED ENV{COCHAT_PEERS})
  set(peers "$ENV{COCHAT_PEERS}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(peers "$ENV{XDG_CACHE_HOME}/cochat-peers")
else()
  set(peers "$ENV{HOME}/.cache/cochat-peers")
endif()
find_path(LLAMA_INCLUDE_DIR llama.h PATHS "${peers}/include")
find_library(LLAMA_LIBRARY llama PATHS "${peers}/lib")
if(NOT LLAMA_INCLUDE_DIR OR NOT LLAMA_LIBRARY)
  message(STATUS "libllama was not found, so the gguf example is left out")
  return()
endif()

add_executable(gguf main.cpp llama_predictor.cpp)
set_target_properties(gguf PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(gguf SYSTEM PRIVATE "${LLAMA_INCLUDE_DIR}")
# A conda build of libllama needs the newer libstdc++ beside it, so its folder must come first at
# run time. It is linked as a flag, or CMake would warn that the folder has an OpenSSL too.
cmake_path(GET LLAMA_LIBRARY PARENT_PATH llama_folder)
set_target_properties(gguf PROPERTIES BUILD_RPATH "${llama_folder}")
target_link_libraries(gguf PRIVATE cochat::cochat "-Wl,${LLAMA_LIBRARY}")
target_link_options(gguf PRIVATE LINKER:--allow-shlib-undefined)
