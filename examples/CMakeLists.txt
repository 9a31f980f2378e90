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
