# What `cmake --install` and `cpack` deliver.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_target_property(library_type cochat_core TYPE)
string(COMPARE EQUAL "${library_type}" STATIC_LIBRARY is_static)
set(has_http2 OFF)
if(TARGET cochat::nghttp2)
  set(has_http2 ON)
endif()

set(libraries cochat_core cochat_server cochat_jobs cochat_process cochat_mcp)
install(TARGETS cochat ${libraries} EXPORT cochat INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/cochat" TYPE INCLUDE)
install(FILES ../cost/prices/NOTICE TYPE DOC)
if(NOT is_static AND NOT DEFINED CMAKE_INSTALL_RPATH)
  set_target_properties(cochat_server cochat_jobs cochat_process cochat_mcp
                        PROPERTIES INSTALL_RPATH "${own_folder}")
endif()
if(TARGET cochat_command)
  if(NOT is_static AND NOT DEFINED CMAKE_INSTALL_RPATH)
    file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(cochat_command PROPERTIES INSTALL_RPATH "${own_folder}/${to_library}")
  endif()
  install(TARGETS cochat_command)
endif()

# find_package. A later version only adds to the API.
set(cmake_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cochat")
configure_file(cochat-config.cmake.in cochat-config.cmake @ONLY)
write_basic_package_version_file(cochat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT cochat NAMESPACE cochat:: FILE cochat-targets.cmake DESTINATION "${cmake_folder}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cochat-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/cochat-config-version.cmake" cochat-nghttp2.cmake
        DESTINATION "${cmake_folder}")

# pkg-config. Boost has no such files, so its flags are spelled out.
set(pc_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
file(RELATIVE_PATH pc_to_headers "${pc_folder}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(boost_json Boost::json LOCATION)
cmake_path(GET boost_json PARENT_PATH boost_libraries)
if(is_static)
  set(pc_requires "Requires: libssl libcrypto zlib")
  set(pc_libraries "-lboost_url ")
  if(has_http2)
    string(APPEND pc_requires " libnghttp2")
  endif()
endif()
if(WIN32)
  set(pc_system_libraries " -lws2_32 -lmswsock -lcrypt32")
endif()
configure_file(cochat.pc.in cochat.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cochat.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# The .debs. A parent project has its own idea of a package.
if(NOT PROJECT_IS_TOP_LEVEL OR NOT LINUX)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cochat project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)

# `cochat` has all of the above, which is CMake's default component.
set(boost "${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev")
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME cochat)
set(CPACK_DEBIAN_UNSPECIFIED_DESCRIPTION
    "The C++20 library with its headers, and the cochat command.")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS
    "libboost${boost}, libboost-json${boost}, libboost-url${boost}, libssl-dev, zlib1g-dev")
if(has_http2)
  string(APPEND CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS ", libnghttp2-dev")
endif()

# `cochat-cli` is a part of it, and takes its place. If `cochat` depended on that instead, its one
# file could no longer be installed alone.
if(TARGET cochat_command)
  install(TARGETS cochat_command COMPONENT cli EXCLUDE_FROM_ALL)
  install(FILES ../cost/prices/NOTICE DESTINATION "${CMAKE_INSTALL_DOCDIR}-cli"
          COMPONENT cli EXCLUDE_FROM_ALL)
  if(NOT is_static)
    install(TARGETS ${libraries} LIBRARY COMPONENT cli EXCLUDE_FROM_ALL NAMELINK_SKIP)
  endif()
  list(APPEND CPACK_COMPONENTS_ALL cli)
  # The unit names /usr/bin/cochat, so only the packages have it.
  foreach(component ${CPACK_COMPONENTS_ALL})
    install(FILES cochat-relay.service DESTINATION lib/systemd/system
            COMPONENT ${component} EXCLUDE_FROM_ALL)
  endforeach()
  set(CPACK_DEBIAN_CLI_PACKAGE_NAME cochat-cli)
  set(CPACK_DEBIAN_CLI_DESCRIPTION "The cochat command, with a systemd unit for its relay.")
  set(CPACK_DEBIAN_CLI_PACKAGE_SECTION net)
  set(CPACK_DEBIAN_CLI_PACKAGE_CONFLICTS cochat)
  set(CPACK_DEBIAN_CLI_PACKAGE_REPLACES cochat)
  set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_CONFLICTS cochat-cli)
  set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_REPLACES cochat-cli)
  set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_PROVIDES cochat-cli)
endif()
include(CPack)
