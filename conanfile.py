"""The library as a Conan 2 package: conan create . -s compiler.cppstd=20 --build=missing"""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import rmdir


class Cochat(ConanFile):
    name = "cochat"
    description = "Streams chat answers from any provider, on Boost.Asio"
    package_type = "static-library"
    settings = ("os", "arch", "compiler", "build_type")
    options = {"fPIC": [True, False], "http2": [True, False]}
    default_options = {"fPIC": True, "http2": True}
    implements = ("auto_shared_fpic",)
    exports_sources = ("CMakeLists.txt", "docs/reference/*", "include/*", "src/*")

    def set_version(self) -> None:
        project = Path(self.recipe_folder, "CMakeLists.txt").read_text()
        self.version = re.findall(r"project\(cochat VERSION (\S+)", project)[0]

    def requirements(self) -> None:
        self.requires("boost/[>=1.81 <2]", transitive_headers=True, transitive_libs=True)
        self.requires("openssl/[>=3 <5]")
        self.requires("zlib/[>=1.2.11 <2]")
        if self.options.http2:
            # The installed CMake package looks for its header.
            self.requires("libnghttp2/[>=1.52 <2]", transitive_headers=True)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self, build_folder="build/conan")

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.user_presets_path = False
        toolchain.cache_variables.update(
            CMAKE_UNITY_BUILD=True,
            COCHAT_BUILD_COMMAND=False,
            COCHAT_BUILD_EXAMPLES=False,
            COCHAT_HTTP2=bool(self.options.http2),
        )
        toolchain.generate()
        CMakeDeps(self).generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        rmdir(self, Path(self.package_folder, "lib", "pkgconfig"))

    def package_info(self) -> None:
        # CMake uses cochat's own package, with the same targets as anywhere else.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["lib/cmake/cochat"]
        self.cpp_info.libs = [f"cochat_{part}" for part in ("server", "jobs", "mcp", "process")]
        self.cpp_info.libs.append("cochat")
        if self.settings.os == "Windows":
            self.cpp_info.system_libs = ["ws2_32", "mswsock", "crypt32"]
