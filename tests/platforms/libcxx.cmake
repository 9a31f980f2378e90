# Builds for this machine with Clang 22 and libc++ 22. First: setup libcxx
cmake_path(SET platforms NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/platforms")
set(llvm "${platforms}/libcxx/usr/lib/llvm-22")
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_CXX_FLAGS_INIT "-nostdinc++ -isystem ${llvm}/include/c++/v1 -isystem ${llvm}/include")
# As with MSVC, the iterators of arrays and views are then no pointers, and there are no vectors.
string(APPEND CMAKE_CXX_FLAGS_INIT " -D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_ARRAY"
       " -D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_STRING_VIEW -DCOCHAT_NO_GNU_EXTENSIONS")
# Debian 12 has this version's library only as an archive.
set(CMAKE_EXE_LINKER_FLAGS_INIT -nostdlib++)
set(CMAKE_CXX_STANDARD_LIBRARIES "${llvm}/lib/libc++.a ${llvm}/lib/libc++abi.a")
list(PREPEND CMAKE_PREFIX_PATH "${platforms}/libcxx")
