add_executable(coding_agent main.cpp tools.cpp)
target_link_libraries(coding_agent PRIVATE cochat::cochat)
