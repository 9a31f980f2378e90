"""Checks that each folder includes only what docs/architecture.md allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')

# What an include brings in, by how its name starts. The first match counts.
LIBRARIES = {
    "cochat/beast.hpp": "beast",
    "cochat/detail/": "detail",
    "boost/beast": "beast",
    "boost/asio/error.hpp": None,  # Only codes.
    "boost/asio/ssl": "openssl",
    "boost/asio": "asio",
    "coroutine": "asio",
    "boost/url": "url",
    "openssl/": "openssl",
    "zlib.h": "zlib",
    "CLI/": "cli11",
    "fmt/": "fmt",
}
# The public headers that speak of chat, of which the transport knows nothing.
CHAT = ("backend", "chunk", "client", "cochat", "completion", "message", "request", "usage")
ALLOWED = {
    "include/cochat/beast.hpp": {"asio", "detail", "chat", "beast"},
    "include": {"asio", "detail", "chat"},
    "src/protocol": {"detail", "chat"},
    "src/transport": {"asio", "detail", "beast", "openssl", "url", "zlib"},
    "src/backends": {"asio", "detail", "chat", "src/protocol", "src/transport"},
    "src/stages": {"asio", "detail", "chat"},
    "src/server": {"asio", "detail", "chat", "beast", "src/protocol"},
    "src/cli": {"asio", "chat", "cli11", "fmt"},
    "examples": {"asio", "chat", "beast"},
}


def dependency_of(file: Path, bracket: str, name: str) -> str | None:
    """A key of `ALLOWED`, a library, or None for what anyone may include."""
    if bracket == '"':
        for folder in (file.parent, TOP / "src", TOP / "tests"):
            if (folder / name).exists():
                return layer_of((folder / name).resolve())
    if name in (f"cochat/{header}.hpp" for header in CHAT):
        return "chat"
    return next((library for start, library in LIBRARIES.items() if name.startswith(start)), None)


def layer_of(file: Path) -> str:
    path = file.relative_to(TOP)
    return next((layer for layer in ALLOWED if path.is_relative_to(layer)), str(path.parent))


def faults_of(file: Path) -> Iterator[str]:
    layer = layer_of(file)
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if found := INCLUDE.match(line):
            dependency = dependency_of(file, found[1], found[2])
            if dependency not in {None, layer, *ALLOWED.get(layer, ())}:
                yield f"{file.relative_to(TOP)}:{number}: {layer} may not include {found[2]}"


if __name__ == "__main__":
    files = [file for top in ("include", "src", "examples") for file in (TOP / top).rglob("*.?pp")]
    sys.exit("\n".join(fault for file in sorted(files) for fault in faults_of(file)) or None)
