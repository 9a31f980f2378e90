# An overlay port, which builds the checkout that it is in.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)

if(VCPKG_TARGET_IS_WINDOWS)
  vcpkg_check_linkage(ONLY_STATIC_LIBRARY)
endif()
vcpkg_check_features(OUT_FEATURE_OPTIONS features
                     FEATURES command COCHAT_BUILD_COMMAND http2 COCHAT_HTTP2)

vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}"
                      OPTIONS ${features} -DCOCHAT_BUILD_EXAMPLES=OFF -DCMAKE_UNITY_BUILD=ON
                      OPTIONS_DEBUG -DCOCHAT_BUILD_COMMAND=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/cochat)
if("command" IN_LIST FEATURES)
  vcpkg_copy_tools(TOOL_NAMES cochat AUTO_CLEAN)
endif()

# The file for pkg-config spells out where Boost was, and vcpkg's tree can move.
foreach(unwanted debug/include debug/share debug/lib/pkgconfig lib/pkgconfig share/doc)
  file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/${unwanted}")
endforeach()
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/src/cost/prices/NOTICE")
