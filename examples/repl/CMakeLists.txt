find_path(READLINE_INCLUDE_DIR readline/readline.h REQUIRED DOC "Debian: libreadline-dev")
find_library(READLINE_LIBRARY readline REQUIRED DOC "GNU Readline (Debian: libreadline-dev)")

add_executable(repl main.cpp answer.cpp flags.cpp form.cpp line_reader.cpp mcp_tools.cpp
                    session.cpp tools.cpp)
set_target_properties(repl PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(repl SYSTEM PRIVATE "${READLINE_INCLUDE_DIR}")
target_link_libraries(repl PRIVATE cochat::cochat "${READLINE_LIBRARY}")
