find_package(Boost CONFIG REQUIRED COMPONENTS context json)
find_package(GTest CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

# Takes what needs nghttp2 out of a list of sources, if that library is missing.
macro(drop_unbuildable sources)
  if(NOT TARGET cochat::nghttp2)
    list(FILTER ${sources} EXCLUDE REGEX "http2[^/]*$")
  endif()
endmacro()

file(GLOB support CONFIGURE_DEPENDS support/*.cpp support/${platform_folder}/*.cpp)
list(FILTER support EXCLUDE REGEX "/main\\.cpp$")
if(CMAKE_CROSSCOMPILING) # The real servers are this machine's programs.
  list(FILTER support EXCLUDE REGEX "/peers\\.cpp$")
endif()
drop_unbuildable(support)
add_library(test_support STATIC ${support})
set_target_properties(test_support PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(test_support PUBLIC . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(test_support PUBLIC cochat::cochat GTest::gmock OpenSSL::SSL ZLIB::ZLIB)
# Under QEMU a program cannot start another, so a script with that one's name stands between.
set(program_dir "${PROJECT_BINARY_DIR}/bin")
if(CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32)
  set(program_dir "${PROJECT_BINARY_DIR}/emulated")
endif()
target_compile_definitions(test_support PRIVATE COCHAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                COCHAT_PROGRAM_DIR="${program_dir}")
if(TARGET cochat::nghttp2)
  target_compile_definitions(test_support PUBLIC COCHAT_HTTP2)
  target_link_libraries(test_support PUBLIC cochat::nghttp2)
endif()

# An MCP server that misbehaves on request, and the client for MCP's conformance suite.
add_executable(mcp_server support/programs/mcp_server.cpp)
target_link_libraries(mcp_server PRIVATE Boost::json)
use_utf8(mcp_server)
add_executable(mcp_driver interop/mcp/programs/driver.cpp)
target_link_libraries(mcp_driver PRIVATE cochat::mcp)

option(COCHAT_ONLY_THREADED_TESTS "Build only the tests with the label threads" OFF)
add_custom_target(tests)
set(timeout 300)
if(CMAKE_CROSSCOMPILING) # A soak takes minutes under QEMU.
  set(timeout 900)
endif()

# add_tests(KIND NAME FOLDER... [THREADS] [PROGRAMS PROGRAM...]) makes bin/KIND_NAME from the sources
# in those folders of KIND, and gives its tests the ctest label KIND.
#
# THREADS adds the label "threads", which TSan runs. PROGRAMS are those of this build that the tests
# start. A test fails if it starts a thread or a program that is not declared here.
function(add_tests kind name)
  cmake_parse_arguments(PARSE_ARGV 2 arg THREADS "" PROGRAMS)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS REPLACE "(.+)" "${kind}/\\1/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(REMOVE_ITEM unclaimed ${sources})
  set(unclaimed "${unclaimed}" PARENT_SCOPE)
  if((COCHAT_ONLY_THREADED_TESTS AND NOT arg_THREADS)
     OR (CMAKE_CROSSCOMPILING AND kind STREQUAL "interop"))
    return()
  endif()

  drop_unbuildable(sources)
  set(target ${kind}_${name})
  add_executable(${target} ${sources} support/main.cpp)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${target} PRIVATE test_support)
  list(JOIN arg_PROGRAMS " " programs)
  target_compile_definitions(${target} PRIVATE COCHAT_TEST_PROGRAMS="${programs}"
                                               COCHAT_TEST_THREADS=$<BOOL:${arg_THREADS}>)
  if(program_dir MATCHES "/emulated$")
    foreach(program ${arg_PROGRAMS})
      set(command "'${CMAKE_CROSSCOMPILING_EMULATOR}' '${PROJECT_BINARY_DIR}/bin/${program}'")
      file(WRITE "${program_dir}/${program}" "#!/bin/sh\nexec ${command} \"$@\"\n")
      file(CHMOD "${program_dir}/${program}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    endforeach()
  endif()
  list(TRANSFORM arg_PROGRAMS REPLACE "^cochat$" cochat_command)
  add_dependencies(tests ${target})
  foreach(program ${arg_PROGRAMS})
    if(TARGET ${program}) # An example may lack a library, and then its test is skipped.
      add_dependencies(tests ${program})
    endif()
  endforeach()

  # gtest_discover_tests() cannot pass a list of labels on, so a script of ctest's sets them.
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT ${timeout})
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}_labels.cmake")
  file(GENERATE OUTPUT "${script}" CONTENT "foreach(test \${${target}_TESTS})
    set_tests_properties(\${test} PROPERTIES LABELS \"${kind}$<$<BOOL:${arg_THREADS}>:;threads>\")
  endforeach()")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
endfunction()

file(GLOB unclaimed CONFIGURE_DEPENDS unit/*/*.cpp integration/*/*.cpp interop/*/*.cpp)

add_tests(unit wire base values wire transport policy server)
add_tests(unit async async client backends THREADS)
add_tests(unit features stages tools typed cost saved_chat recording formats mcp)
add_tests(unit batch batch profile THREADS)
add_tests(unit api api THREADS)
add_tests(integration client client backends transport policy tools THREADS)
add_tests(integration mcp mcp THREADS PROGRAMS mcp_server)
add_tests(integration server server THREADS PROGRAMS cochat beast_service)
add_tests(integration programs cli examples THREADS
          PROGRAMS cochat batch_prompts coding_agent extract fallback fan_out hello mcp_server measure
                   no_coroutines race repl resilient sentences support_desk tool_agent websocket_chat)
add_tests(interop peers backends transport policy tools server cli mcp THREADS
          PROGRAMS cochat coding_agent gguf mcp_driver mcp_folder)
target_link_libraries(unit_async PRIVATE Boost::context) # For asio::yield_context.
get_target_property(readline repl_terminal INTERFACE_LINK_LIBRARIES)
if(readline)
  target_compile_definitions(integration_programs PRIVATE COCHAT_READLINE)
endif()
if(MINGW) # Its assembler takes only 10 MB of names of sections in one unit.
  set_target_properties(unit_async unit_features PROPERTIES UNITY_BUILD_BATCH_SIZE 8)
  set_target_properties(integration_client PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
endif()

# tests/platforms/run builds and runs this beside the build for Windows.
if(NOT CMAKE_CROSSCOMPILING)
  add_executable(on_wine EXCLUDE_FROM_ALL platforms/on_wine.cpp support/main.cpp
                         integration/examples/pseudo_terminal.cpp)
  target_link_libraries(on_wine PRIVATE test_support)
  target_compile_definitions(on_wine PRIVATE COCHAT_TEST_PROGRAMS="" COCHAT_TEST_THREADS=1)
endif()

if(unclaimed)
  message(FATAL_ERROR "No add_tests() in tests/CMakeLists.txt names the folder of ${unclaimed}")
endif()

get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
function(expect_diagnostic name pattern)
  add_test(NAME ${name}
           COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fsyntax-only "-I${PROJECT_SOURCE_DIR}/include"
                   -idirafter ${boost_headers} "${CMAKE_CURRENT_SOURCE_DIR}/compile/${name}.cpp")
  set_tests_properties(${name} PROPERTIES LABELS unit PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()
expect_diagnostic(discarded_pull "discarded_pull.cpp:5:[^\n]*nodiscard")
expect_diagnostic(unsupported_field "field_has_schema<&Visit::stays>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  expect_diagnostic(owning_lambda "GCC 12 destroys a lambda's copies twice")
endif()

# Only Clang has `for co_await`, which C++20 dropped.
file(GLOB for_co_await CONFIGURE_DEPENDS compile/for_co_await.cpp)
if(for_co_await AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(for_co_await ${for_co_await})
  target_compile_options(for_co_await PRIVATE -Wno-deprecated-coroutine)
  target_link_libraries(for_co_await PRIVATE cochat::cochat)
  add_test(NAME for_co_await COMMAND for_co_await)
endif()
