# Each file here is one small program: hello.cpp becomes bin/hello.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source ${programs})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cochat::cochat)
endforeach()

# An example with more files, or more dependencies, has a folder.
file(GLOB projects CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(project ${projects})
  cmake_path(GET project PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# On Windows, each takes its arguments as UTF-8.
if(COMMAND use_utf8)
  foreach(source ${programs} ${projects})
    string(REGEX REPLACE ".*/([^/]+)(\\.cpp|/CMakeLists\\.txt)$" "\\1" name "${source}")
    if(TARGET ${name})
      use_utf8(${name})
    endif()
  endforeach()
endif()
