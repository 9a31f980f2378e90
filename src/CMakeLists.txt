find_package(Boost 1.81 CONFIG QUIET COMPONENTS json url)
if(NOT Boost_FOUND)
  set(found "no Boost")
  if(Boost_DIR)
    set(found "${Boost_VERSION} without them")
  elseif(Boost_CONSIDERED_VERSIONS)
    list(REMOVE_DUPLICATES Boost_CONSIDERED_VERSIONS)
    list(JOIN Boost_CONSIDERED_VERSIONS " and " found)
  endif()
  message(FATAL_ERROR
          "cochat needs Boost 1.81 or newer with its json and url libraries, but found ${found}. "
          "On Debian 12, install libboost1.81-dev, libboost-json1.81-dev and libboost-url1.81-dev. "
          "To use another installation, add it to CMAKE_PREFIX_PATH.")
endif()
find_package(OpenSSL 3.0 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

add_library(cochat)
add_library(cochat::cochat ALIAS cochat)
foreach(folder protocol transport backends stages server)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  target_sources(cochat PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_target_properties(cochat PROPERTIES UNITY_BUILD_MODE GROUP VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Inside another project too, a unity build is several times quicker.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(cochat PROPERTIES UNITY_BUILD ON)
  target_compile_options(cochat PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
target_compile_features(cochat PUBLIC cxx_std_20)
target_compile_definitions(cochat PRIVATE COCHAT_VERSION="${PROJECT_VERSION}")
target_include_directories(cochat PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                  PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(cochat PUBLIC Boost::headers Boost::json Threads::Threads
                             PRIVATE Boost::url OpenSSL::SSL ZLIB::ZLIB)

if(COCHAT_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
if(COCHAT_INSTALL)
  add_subdirectory(package)
endif()
