find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cochat_command ${sources})
set_target_properties(cochat_command PROPERTIES OUTPUT_NAME cochat UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(cochat_command PRIVATE COCHAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(cochat_command PRIVATE cochat::cochat CLI11::CLI11 fmt::fmt)
