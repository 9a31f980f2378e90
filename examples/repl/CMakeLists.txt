option(COCHAT_READLINE "Let the REPL use GNU Readline, which is under the GPL, if it is found" ON)
if(COCHAT_READLINE AND NOT WIN32)
  # macOS has another library of this name, which lacks that header.
  find_path(READLINE_INCLUDE_DIR readline/rltypedefs.h DOC "Debian: libreadline-dev")
  find_library(READLINE_LIBRARY readline DOC "GNU Readline (Debian: libreadline-dev)")
endif()

add_library(repl_terminal INTERFACE)
set(sources main.cpp answer.cpp flags.cpp form.cpp line_reader.cpp mcp_tools.cpp session.cpp
            tools.cpp)
if(WIN32)
  list(APPEND sources terminal/windows.cpp)
elseif(COCHAT_READLINE AND READLINE_INCLUDE_DIR AND READLINE_LIBRARY)
  list(APPEND sources terminal/posix.cpp terminal/readline.cpp)
  target_include_directories(repl_terminal SYSTEM INTERFACE "${READLINE_INCLUDE_DIR}")
  target_link_libraries(repl_terminal INTERFACE "${READLINE_LIBRARY}")
else()
  list(APPEND sources terminal/posix.cpp terminal/plain.cpp)
endif()

add_executable(repl ${sources})
set_target_properties(repl PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(repl PRIVATE cochat::mcp cochat::server repl_terminal)

# The same program for examples/run, in the least time. It only waits for a person and a model, so it
# is barely optimised, and GCC's -Og takes less time than its -O0. Every unit instantiates much the
# same templates, so it has only two, which hold the library too.
if(WIN32 OR NOT TARGET cochat_sources)
  return()
endif()
add_executable(quick_repl EXCLUDE_FROM_ALL ${sources})
set_target_properties(quick_repl PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                            EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(quick_repl PRIVATE -w $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
target_link_libraries(quick_repl PRIVATE cochat_sources repl_terminal)

get_target_property(library cochat_sources INTERFACE_SOURCES)
set_source_files_properties(${sources} ${library} PROPERTIES UNITY_GROUP first)
# Beside the rest of `wire`, a dialect's [[gnu::flatten]] would take a minute to inline it all.
list(FILTER library EXCLUDE REGEX "/src/wire/(responses|messages|gemini)/")
list(FILTER library INCLUDE REGEX
     "/src/(base|values|wire|server/dialects|tools|typed|cost|saved_chat|recording|mcp)/")
set_source_files_properties(${library} PROPERTIES UNITY_GROUP second)
