# MinGW's std::filesystem does not see links, so one could lead the agent out of its folder.
if(MINGW)
  return()
endif()

add_executable(coding_agent main.cpp tools.cpp)
target_link_libraries(coding_agent PRIVATE cochat::cochat)
