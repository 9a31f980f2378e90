# A project of its own: the fuzzers need Clang, and only the code that has no I/O.
cmake_minimum_required(VERSION 3.25)
project(cochat_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined,fuzzer)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(OpenSSL 3.0 REQUIRED)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  unset(CMAKE_CXX_COMPILER_LAUNCHER CACHE)
endif()

cmake_path(SET src NORMALIZE "${PROJECT_SOURCE_DIR}/../../src")
file(GLOB_RECURSE wire CONFIGURE_DEPENDS ${src}/base/*.cpp ${src}/values/*.cpp ${src}/wire/*.cpp
     ${src}/server/dialects/*.cpp ${src}/mcp/protocol/*.cpp ${src}/platform/random.cpp
     ${src}/platform/file.cpp ${src}/platform/posix/file.cpp)
set(http ${src}/transport/http1/response_parser.cpp ${src}/server/request_parser.cpp
         ${src}/server/error_reply.cpp)
add_library(parsers STATIC ${wire} ${http})
set_source_files_properties(${wire} PROPERTIES UNITY_GROUP wire)
set_source_files_properties(${http} PROPERTIES UNITY_GROUP http)
set_target_properties(parsers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(parsers PUBLIC ../../include ${src} ..)
target_compile_definitions(parsers PRIVATE COCHAT_VERSION="0")
target_link_libraries(parsers PUBLIC Boost::json OpenSSL::Crypto)

file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
endforeach()
