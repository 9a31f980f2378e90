# Makes the target cochat::nghttp2 if that library is there. Most systems have no CMake package of it.
find_path(COCHAT_NGHTTP2_INCLUDE_DIR nghttp2/nghttp2.h)
find_library(COCHAT_NGHTTP2_LIBRARY NAMES nghttp2 nghttp2_static)
if(COCHAT_NGHTTP2_INCLUDE_DIR AND COCHAT_NGHTTP2_LIBRARY AND NOT TARGET cochat::nghttp2)
  add_library(cochat::nghttp2 UNKNOWN IMPORTED GLOBAL)
  set_target_properties(cochat::nghttp2 PROPERTIES IMPORTED_LOCATION "${COCHAT_NGHTTP2_LIBRARY}"
                        INTERFACE_INCLUDE_DIRECTORIES "${COCHAT_NGHTTP2_INCLUDE_DIR}")
  if(WIN32) # A static library needs this, and a DLL does not mind.
    target_compile_definitions(cochat::nghttp2 INTERFACE NGHTTP2_STATICLIB)
  endif()
endif()
