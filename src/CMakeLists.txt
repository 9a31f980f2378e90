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
if(COCHAT_HTTP2)
  include(package/cochat-nghttp2.cmake)
  if(NOT TARGET cochat::nghttp2)
    message(STATUS "cochat will speak only HTTP/1.1: HTTP/2 needs nghttp2 (libnghttp2-dev)")
  endif()
endif()

# add_component(NAME) makes the library cochat::NAME. Inside another project, it is compiled only if
# something links it.
function(add_component name)
  set(target cochat_${name})
  add_library(${target})
  add_library(cochat::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD_MODE GROUP
                        VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT COCHAT_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  # Inside another project too, a unity build is several times quicker.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  target_compile_definitions(${target} PRIVATE COCHAT_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(cochat INTERFACE ${target})
  add_dependencies(cochat ${target})
endfunction()

# Each unit of a unity build parses the same heavy headers again, so folders share units.
function(add_to_unit component unit)
  target_sources(cochat_${component} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${unit})
endfunction()

function(add_folders component unit)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  if(NOT TARGET cochat::nghttp2)
    list(FILTER sources EXCLUDE REGEX "/transport/http2/[^/]*$")
  endif()
  add_to_unit(${component} ${unit} ${sources})
endfunction()

# The same for these parts of `platform`. The headers of Windows must not meet OpenSSL's.
function(add_platform component unit)
  platform_sources(sources ${ARGN})
  if(WIN32)
    set(unit platform)
  endif()
  add_to_unit(${component} ${unit} ${sources})
endfunction()

# All components. Having a source makes it a target that can be built by name.
add_library(cochat INTERFACE ../include/cochat/cochat.hpp)
add_library(cochat::cochat ALIAS cochat)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(cochat PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_component(core)
add_folders(core wire base values wire)
add_folders(core dialects wire/responses wire/messages wire/gemini)
add_folders(core transport transport)
add_platform(core transport certificates environment file random ready_set socket)
add_folders(core backends async policy client backends)
add_folders(core features stages tools typed cost saved_chat recording)
set_target_properties(cochat_core PROPERTIES OUTPUT_NAME cochat)
target_compile_features(cochat_core PUBLIC cxx_std_20)
target_include_directories(cochat_core PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(cochat_core PUBLIC Boost::headers Boost::json Threads::Threads
                                  PRIVATE Boost::url OpenSSL::SSL ZLIB::ZLIB)
if(WIN32)
  target_link_libraries(cochat_core PUBLIC ws2_32 mswsock PRIVATE crypt32)
endif()
if(TARGET cochat::nghttp2)
  target_compile_definitions(cochat_core PRIVATE COCHAT_HTTP2)
  target_link_libraries(cochat_core PRIVATE cochat::nghttp2)
endif()

add_component(server)
add_folders(server server server)
add_folders(server served_dialects server/dialects)
target_link_libraries(cochat_server PUBLIC cochat_core PRIVATE Boost::url OpenSSL::Crypto)

add_component(jobs)
add_folders(jobs jobs batch profile)
target_link_libraries(cochat_jobs PUBLIC cochat_core)

add_component(process)
add_folders(process process process)
add_platform(process process child command_line)
target_link_libraries(cochat_process PUBLIC cochat_core)

add_component(mcp)
add_folders(mcp mcp mcp)
target_link_libraries(cochat_mcp PUBLIC cochat_process)

# The part of the library that the REPL uses, as sources to compile with its own. If quick_repl
# fails to link, it needs one of the unused files.
if(COCHAT_BUILD_EXAMPLES)
  add_library(cochat_sources INTERFACE)
  foreach(property SOURCES COMPILE_DEFINITIONS COMPILE_FEATURES INCLUDE_DIRECTORIES LINK_LIBRARIES)
    foreach(component core server process mcp)
      get_property(values TARGET cochat_${component} PROPERTY ${property})
      list(FILTER values EXCLUDE REGEX "^cochat_")
      set_property(TARGET cochat_sources APPEND PROPERTY INTERFACE_${property} ${values})
    endforeach()
  endforeach()
  get_property(sources TARGET cochat_sources PROPERTY INTERFACE_SOURCES)
  foreach(unused async/blocking_ backends/local/ cost/litellm_prices policy/balancer
                 policy/circuit_breaker policy/health policy/rate_limit policy/route
                 server/answer.cpp stages/ tools/to_chunks tools/trim typed/partial_json)
    list(FILTER sources EXCLUDE REGEX "/src/${unused}")
  endforeach()
  set_property(TARGET cochat_sources PROPERTY INTERFACE_SOURCES ${sources})
endif()

if(COCHAT_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
if(COCHAT_INSTALL)
  add_subdirectory(package)
endif()
