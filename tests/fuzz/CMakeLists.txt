# A project of its own: the fuzzers need Clang, and only the code that has no I/O.
cmake_minimum_required(VERSION 3.25)
project(cochat_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined,fuzzer)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)

file(GLOB sources CONFIGURE_DEPENDS ../../src/protocol/*.cpp)
add_library(protocol STATIC ${sources})
set_target_properties(protocol PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(protocol PUBLIC ../../include ../../src ..)
target_link_libraries(protocol PUBLIC Boost::json)

foreach(name sse_parser chunk_decoder error_decoder)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE protocol)
endforeach()
