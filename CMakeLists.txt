cmake_minimum_required(VERSION 3.25)
project(cochat VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Streams chat completions from OpenAI-compatible servers, on Boost.Asio")

option(COCHAT_BUILD_COMMAND "Build the cochat command" ${PROJECT_IS_TOP_LEVEL})
option(COCHAT_BUILD_EXAMPLES "Build the REPL and the other examples" ${PROJECT_IS_TOP_LEVEL})
option(COCHAT_BUILD_TESTS "Build the tests, which need the command and the examples" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion)
endif()

add_subdirectory(src)
if(COCHAT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(COCHAT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
