# One precompiled header for cochat and all that links it here. It holds none of cochat's own
# headers, so no edit makes it stale. -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON turns it off.

# It serves only code with its own flags, and a library's -fPIC is not a program's.
if(CMAKE_DISABLE_PRECOMPILE_HEADERS OR BUILD_SHARED_LIBS OR CMAKE_POSITION_INDEPENDENT_CODE)
  return()
endif()

set(standard algorithm array charconv chrono cmath deque filesystem functional map memory mutex
             optional set span sstream stop_token string unordered_map variant vector)
set(asio any_io_executor awaitable bind_cancellation_slot bind_executor co_spawn deferred detached
         io_context ip/tcp post redirect_error steady_timer use_awaitable)
list(TRANSFORM asio REPLACE ".+" "boost/asio/\\0.hpp")
set(headers ${standard} ${asio} boost/json/value.hpp)
list(TRANSFORM headers REPLACE ".+" "<\\0>")

find_package(Boost CONFIG REQUIRED COMPONENTS json)
find_package(Threads REQUIRED)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_link_libraries(precompiled PRIVATE Boost::json Threads::Threads)
target_precompile_headers(precompiled PRIVATE ${headers})
# With a time in it, ccache would never find the header's users again.
target_compile_options(precompiled PRIVATE
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

function(share_precompiled_header folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(target STREQUAL "cochat_core" OR libraries MATCHES "cochat(::|_core|_process)|test_support")
      target_precompile_headers(${target} REUSE_FROM precompiled)
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child ${folders})
    share_precompiled_header("${child}")
  endforeach()
endfunction()
share_precompiled_header("${PROJECT_SOURCE_DIR}")
