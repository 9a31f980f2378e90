find_package(GTest CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)
# GoogleTest detects pthreads itself, and its definition on the command line would keep the tests
# from sharing a precompiled header with the library.
set_property(TARGET GTest::gtest PROPERTY INTERFACE_COMPILE_OPTIONS "")

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
set_target_properties(test_support PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(test_support PUBLIC . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(test_support PUBLIC cochat::cochat GTest::gmock OpenSSL::SSL ZLIB::ZLIB)
target_compile_definitions(test_support PRIVATE COCHAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                COCHAT_PROGRAM_DIR="${PROJECT_BINARY_DIR}/bin")

set(COCHAT_TEST_FILTER "" CACHE STRING
    "Compile only the test files with a TEST line that matches this regular expression")

# Sets `out` to the folder's sources, less the test files that the filter leaves out, or to nothing
# if it leaves no test.
function(select_sources out folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(COCHAT_TEST_FILTER)
    set(chosen "")
    set(helpers "")
    foreach(source ${sources})
      file(READ "${source}" text)
      if(text MATCHES "\nTEST[_FP]*\\([^)]*(${COCHAT_TEST_FILTER})")
        list(APPEND chosen "${source}")
      elseif(NOT text MATCHES "\nTEST")
        list(APPEND helpers "${source}")
      endif()
    endforeach()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
    set(sources ${chosen})
    if(chosen)
      list(APPEND sources ${helpers})
    endif()
  endif()
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Makes the target `tests` build the command and the examples that these sources name.
function(add_programs_named_in)
  foreach(source ${ARGN})
    file(READ "${source}" text)
    string(REGEX MATCHALL "run_cochat|\"[a-z_]+\"" words "${text}")
    list(TRANSFORM words REPLACE "^(run_cochat|\"cochat\")$" cochat_command)
    list(TRANSFORM words REPLACE "\"" "")
    foreach(word ${words})
      if(TARGET ${word} AND NOT word STREQUAL "tests")
        add_dependencies(tests ${word})
      endif()
    endforeach()
  endforeach()
endfunction()

add_custom_target(tests)

# Each folder of a kind is one program: unit/protocol becomes bin/unit_protocol, with the ctest
# label "unit".
foreach(kind unit integration interop)
  file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true "${kind}/*")
  foreach(folder ${folders})
    select_sources(sources "${folder}")
    if(sources)
      cmake_path(GET folder FILENAME area)
      add_executable(${kind}_${area} ${sources})
      set_target_properties(${kind}_${area} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
      target_link_libraries(${kind}_${area} PRIVATE test_support)
      gtest_discover_tests(${kind}_${area} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                           NO_PRETTY_VALUES PROPERTIES LABELS ${kind} TIMEOUT 300)
      add_dependencies(tests ${kind}_${area})
      file(GLOB headers "${folder}/*.hpp")
      add_programs_named_in(${sources} ${headers})
    endif()
  endforeach()
endforeach()

# Only Clang has `for co_await`, which C++20 dropped.
file(GLOB for_co_await CONFIGURE_DEPENDS clang/for_co_await.cpp)
if(for_co_await AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(for_co_await ${for_co_await})
  target_compile_options(for_co_await PRIVATE -Wno-deprecated-coroutine)
  target_link_libraries(for_co_await PRIVATE cochat::cochat)
  add_test(NAME for_co_await COMMAND for_co_await)
endif()
