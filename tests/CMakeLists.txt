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

# Each folder of a kind is one program: unit/protocol becomes bin/unit_protocol, with the ctest
# label "unit".
foreach(kind unit integration interop)
  file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true "${kind}/*")
  foreach(folder ${folders})
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    if(sources)
      cmake_path(GET folder FILENAME area)
      add_executable(${kind}_${area} ${sources})
      set_target_properties(${kind}_${area} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
      target_link_libraries(${kind}_${area} PRIVATE test_support)
      gtest_discover_tests(${kind}_${area} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                           NO_PRETTY_VALUES PROPERTIES LABELS ${kind} TIMEOUT 300)
    endif()
  endforeach()
endforeach()
