# Builds the examples of the release in RELEASE against today's package, and QUOTED_TESTS: the files
# of its tests from which its manual has snippets.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES CXX)

find_package(cochat 0.1 REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS context) # For asio::yield_context.
find_package(GTest CONFIG REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_subdirectory("${RELEASE}/examples" examples)

list(TRANSFORM QUOTED_TESTS PREPEND "${RELEASE}/" OUTPUT_VARIABLE tests)
add_executable(manual_tests ${tests} "${RELEASE}/tests/support/files.cpp"
                            "${RELEASE}/tests/support/main.cpp")
target_include_directories(manual_tests PRIVATE "${RELEASE}/tests")
target_compile_definitions(manual_tests PRIVATE COCHAT_SOURCE_DIR="${RELEASE}"
                                                COCHAT_PROGRAM_DIR="${PROJECT_BINARY_DIR}/bin"
                                                COCHAT_TEST_PROGRAMS="" COCHAT_TEST_THREADS=1)
target_link_libraries(manual_tests PRIVATE cochat::cochat Boost::context GTest::gmock)
