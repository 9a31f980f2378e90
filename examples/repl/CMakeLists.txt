find_path(EDIT_INCLUDE_DIR histedit.h REQUIRED DOC "libedit's header (Debian: libedit-dev)")
find_library(EDIT_LIBRARY edit REQUIRED DOC "libedit (Debian: libedit-dev)")

add_executable(repl main.cpp answer.cpp line_reader.cpp saved_chat.cpp session.cpp tools.cpp)
set_target_properties(repl PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(repl SYSTEM PRIVATE "${EDIT_INCLUDE_DIR}")
target_link_libraries(repl PRIVATE cochat::cochat "${EDIT_LIBRARY}")
