# What the system and the compiler ask of cochat's own targets. No flag here reaches a user's.

if(WIN32)
  set(platform_folder windows)
  # Boost would otherwise have MSVC link a library for each header that it sees.
  add_compile_definitions(_WIN32_WINNT=0x0A00 NOMINMAX WIN32_LEAN_AND_MEAN BOOST_ALL_NO_LIB)
  if(MSVC)
    # The last one is about GCC's attributes, which are only hints.
    add_compile_options(/bigobj /utf-8 /Zc:__cplusplus /Zc:preprocessor /wd5030)
    add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
  else()
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>")
  endif()
  # Each DLL would have its own copy of what Asio keeps for a thread.
  set(BUILD_SHARED_LIBS OFF)
else()
  set(platform_folder posix)
endif()

# The folder of a program or library, in its search path for libraries.
set(own_folder "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")

# platform_sources(VARIABLE NAME...) lists this system's source for each NAME.hpp here.
function(platform_sources variable)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.cpp;${folder}/${platform_folder}/\\0.cpp")
  file(GLOB sources ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# On Windows, makes a program's arguments, variables and names of files UTF-8.
if(MINGW AND (COCHAT_BUILD_COMMAND OR COCHAT_BUILD_EXAMPLES))
  enable_language(RC)
endif()
function(use_utf8 target)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/windows")
  if(MINGW)
    target_sources(${target} PRIVATE "${folder}/utf8.rc")
  elseif(WIN32)
    target_sources(${target} PRIVATE "${folder}/utf8.manifest")
  endif()
endfunction()
