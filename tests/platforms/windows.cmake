# Builds for 64-bit Windows with MinGW-w64, and runs programs under Wine. First: setup windows
cmake_path(SET platforms NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/platforms")
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
# The compilers without -posix may lack std::thread and std::mutex.
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
# GNU's ar and ld take minutes over unoptimised objects, and LLVM's about a second.
set(CMAKE_AR /usr/bin/llvm-ar-19 CACHE FILEPATH "")
set(CMAKE_RANLIB /usr/bin/llvm-ranlib-19 CACHE FILEPATH "")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -B${platforms}/windows/linker")
set(CMAKE_CROSSCOMPILING_EMULATOR "${CMAKE_CURRENT_LIST_DIR}/wine")
set(CMAKE_FIND_ROOT_PATH "${platforms}/windows" /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON) # It would describe the host's libraries.
set(ZLIB_USE_STATIC_LIBS ON)
# This GCC's other semaphore, which std::stop_callback uses too, can miss its wake-up.
set(CMAKE_CXX_FLAGS_INIT -D_GLIBCXX_USE_POSIX_SEMAPHORE)
