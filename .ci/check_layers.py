"""Checks that each folder reaches, through any chain of includes, only what its floor allows."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from posixpath import dirname, normpath

TOP = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)
COMMENT = re.compile(r"(?<!:)//.*")
Sources = Mapping[str, str]  # The text of each file, by its path from the top.

FEATURES = {"stages", "tools", "typed", "cost", "saved_chat", "recording", "batch", "profile"}
WIRE = {"wire"} | {
    f"wire/{name}" for name in ("errors", "operations", "reply", "request", "shortcut", "turn")
}
DIALECTS = {f"wire/{path.parent.name}" for path in TOP.glob("src/wire/*/dialect.hpp")}
SERVED = {str(path.parent.relative_to(TOP / "src")) for path in TOP.glob("src/server/*/**/*.hpp")}
TRANSPORTS = {"transport", "transport/net", "transport/http1", "transport/http2"}
MCP = {"mcp"} | {f"mcp/{name}" for name in ("channels", "config", "protocol")}
PROGRAMS = {"cli", "examples"}
# From the ground up. A folder may use the public headers and the floors below its own.
FLOORS = [
    {"include"},
    {"platform"},
    {"base"},
    {"values", "async"},
    {"policy", *WIRE, *DIALECTS, *TRANSPORTS},
    {"client", "backends/http", "backends/local", "backends/dry_run", "process"},
    {"server", *SERVED, *FEATURES, *MCP},
    PROGRAMS,
]
FLOOR_OF = {folder: number for number, floor in enumerate(FLOORS) for folder in floor}
# What a folder may use on its own floor.
NEIGHBOURS = (
    dict.fromkeys(WIRE | DIALECTS, WIRE)
    | dict.fromkeys(TRANSPORTS, TRANSPORTS)
    | dict.fromkeys(["server", *SERVED], {"server/dialects"})
    | dict.fromkeys(["mcp", "mcp/channels"], MCP)
)
# The tables, which name every row.
TABLES = {"src/wire/dialect.cpp": DIALECTS, "src/server/dialects/served_dialect.cpp": SERVED}
# What it may not use below.
SKIPPED = (
    dict.fromkeys(FEATURES, {*WIRE, *DIALECTS, *TRANSPORTS})
    | dict.fromkeys(PROGRAMS, set(FLOOR_OF) - {"include"})
    | {"cli": set(FLOOR_OF) - {"include", "platform"}}
    | dict.fromkeys(["server", *SERVED], TRANSPORTS)
    | dict.fromkeys(MCP, DIALECTS)
)
# Who may reach a library's header, by how its name starts. The first match counts.
LIBRARIES = {
    "boost/asio/error.hpp": set(FLOOR_OF),  # Only codes.
    "boost/asio/multiple_exceptions.hpp": set(FLOOR_OF),
    "boost/asio/ssl": {"transport/net"},
    "boost/asio": set(FLOOR_OF) - {"base", "values", "mcp/protocol", *WIRE, *DIALECTS, *SERVED},
    "boost/beast": {"include/cochat/beast.hpp", "transport/http1", "server", "examples"},
    "boost/url": {"src/transport/url.cpp", "src/server/access.cpp"},
    "openssl/": {
        "src/backends/http/bedrock_key.cpp",
        "src/base/base64.cpp",
        "src/base/sha256.cpp",
        "platform",
        "transport/net",
    },
    "zlib.h": {"transport"},
    "nghttp2/": {"transport/http2"},
    "CLI/": {"cli"},
    "fmt/": {"cli"},
}
# Only `platform`, and the REPL's own copy of it, may know which system or compiler this is. Any
# other header that ends in .h is the system's.
NOT_THE_SYSTEMS = r"(?!openssl/|nghttp2/|fmt/|(zlib|csv|llama(-cpp)?)\.h)"
PLATFORM_CODE = re.compile(
    rf"#\s*include <{NOT_THE_SYSTEMS}[^>]+\.h>|\b(_WIN32|_MSC_VER|__(linux|APPLE|GLIBC)__)\b"
    r"|__builtin_|__attribute__|vector_size|asio(::|/)(posix|windows)"
)
# These go wrong somewhere, as with a code page or a share on Windows, and `platform` has its own.
UNPORTABLE_CODE = re.compile(r"\b(getenv|fopen|absolute|random_device)\b|\.string\(\)")
# The public headers that do not speak of chat. A transport may reach no other.
CHATLESS = re.compile(r"include/cochat/(error|headers|limits|network|text|detail/\w+)\.hpp")


def folder_of(path: str) -> str:
    if path.startswith(("src/cli/", "src/platform/")):
        return path.split("/")[1]
    return dirname(path).removeprefix("src/") if path.startswith("src/") else path.split("/")[0]


def includes_of(path: str, sources: Sources) -> Iterator[str]:
    """The path of each header of the project, and the name of any other."""
    for bracket, name in INCLUDE.findall(sources.get(path, "")):
        roots = [dirname(path)] * (bracket == '"') + ["include", "src"]
        paths = (normpath(f"{root}/{name}") for root in roots)
        yield next((found for found in paths if found in sources), name)


def may_reach(path: str, header: str, sources: Sources) -> bool:
    folder, other = folder_of(path), folder_of(header)
    if header not in sources:
        users = next((who for start, who in LIBRARIES.items() if header.startswith(start)), None)
        return users is None or folder in users or path in users
    if other == folder or other in {*NEIGHBOURS.get(folder, ()), *TABLES.get(path, ())}:
        return True
    if folder in TRANSPORTS and other in {"include", "values"}:
        return CHATLESS.fullmatch(header) is not None
    is_below = FLOOR_OF.get(other, len(FLOORS)) < FLOOR_OF[folder]
    return is_below and other not in SKIPPED.get(folder, ())


def faults_of(path: str, sources: Sources) -> Iterator[str]:
    folder, code = folder_of(path), COMMENT.sub("", sources[path])
    if folder not in FLOOR_OF:
        yield f"{path}: give {folder} a floor in .ci/check_layers.py"
        return
    if folder in PROGRAMS and re.search(r"\bdetail::|cochat/detail/", code):
        yield f"{path}: {folder} may not use detail"
    if folder not in {"async", "include"} and re.search(r"\bGenerator(State|Access)\b", code):
        yield f"{path}: {folder} may not name the generator's runtime"
    if folder != "platform" and not path.startswith("examples/repl/terminal/"):
        if found := PLATFORM_CODE.search(code):
            yield f"{path}: {found[0]} belongs in src/platform"
        if folder != "examples" and (found := UNPORTABLE_CODE.search(code)):
            yield f"{path}: {found[0]} is not portable; use what src/platform has"
    chains, seen = [[path]], {path}
    for chain in chains:
        for header in includes_of(chain[-1], sources):
            if header in seen:
                continue
            seen.add(header)
            if may_reach(path, header, sources):
                chains.append([*chain, header])
            else:
                yield f"{' -> '.join(chain)}: {folder} may not reach {header}"


def check_itself() -> None:
    """A check that finds nothing proves nothing, so each of these files must give one fault."""
    headers = {
        "include/cochat/chunk.hpp": "",
        "include/cochat/client.hpp": "#include <boost/asio/awaitable.hpp>",
        "src/base/chatty.hpp": "#include <cochat/chunk.hpp>",
        "src/policy/wiry.hpp": '#include "wire/chat/a.hpp"',
        "src/transport/a.hpp": "#include <zlib.h>",
        "src/wire/chat/a.hpp": "",
    }
    for path, text in {
        "src/transport/http1/x.cpp": '#include "base/chatty.hpp"',
        "src/stages/x.cpp": "detail::GeneratorAccess::state(source);",
        "src/tools/x.cpp": '#include "policy/wiry.hpp"',
        "src/values/x.cpp": "#include <cochat/client.hpp>",
        "src/wire/x.cpp": '#include "chat/a.hpp"',
        "src/wire/messages/x.cpp": '#include "../chat/a.hpp"',
        "src/server/x.cpp": '#include "transport/a.hpp"',
        "src/client/x.cpp": '#include "transport/a.hpp"',
        "src/cli/x.cpp": '#include "base/chatty.hpp"',
        "examples/x.cpp": "cochat::detail::UniqueCallback then;",
        "src/batch/x.cpp": "#include <unistd.h>",
        "src/base/x.cpp": "#ifdef _WIN32",
        "src/mcp/x.cpp": "std::getenv(name);",
        "src/attic/x.cpp": "",
    }.items():
        faults = list(faults_of(path, headers | {path: text}))
        assert len(faults) == 1, (path, faults)


def main() -> str | None:
    check_itself()
    files = (file for top in ("include", "src", "examples") for file in (TOP / top).rglob("*.?pp"))
    sources = {str(file.relative_to(TOP)): file.read_text() for file in files}
    faults = (fault for path in sorted(sources) for fault in faults_of(path, sources))
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())
