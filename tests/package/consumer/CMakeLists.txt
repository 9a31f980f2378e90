# A project of a user's own. tests/package/run copies it out of the checkout.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(cochat GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(cochat)
elseif(SUBDIRECTORY)
  add_subdirectory("${SUBDIRECTORY}" cochat)
else()
  find_package(cochat 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE cochat::cochat)
