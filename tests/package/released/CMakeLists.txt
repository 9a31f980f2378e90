# Builds the examples and the API's tests of an earlier release, unedited, against today's package.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES CXX)

find_package(cochat 0.1 REQUIRED)
find_package(GTest CONFIG REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_subdirectory("${RELEASE}/examples" examples)

file(GLOB tests "${RELEASE}/tests/unit/api/*.cpp")
add_executable(api_tests ${tests} "${RELEASE}/tests/support/files.cpp"
                         "${RELEASE}/tests/support/main.cpp")
target_include_directories(api_tests PRIVATE "${RELEASE}/tests")
target_compile_definitions(api_tests PRIVATE COCHAT_SOURCE_DIR="${RELEASE}"
                                             COCHAT_PROGRAM_DIR="${PROJECT_BINARY_DIR}/bin"
                                             COCHAT_TEST_PROGRAMS="" COCHAT_TEST_THREADS=1)
target_link_libraries(api_tests PRIVATE cochat::cochat GTest::gmock)
