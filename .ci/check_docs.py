"""Checks that each C++ snippet in the docs is a run of lines from its file, and that links lead
somewhere. The line before a snippet's fence names the file: <!-- from: examples/hello.cpp -->
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
FENCED = re.compile(r"^(?:<!-- from: (\S+) -->\n)? *```(\S*)\n(.*?)^ *```$", re.M | re.S)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def without_indentation(text: str) -> str:
    return "".join(f"\n{line.strip()}" for line in text.splitlines()) + "\n"


def faults_of(page: Path) -> Iterator[str]:
    text = page.read_text()
    for block in FENCED.finditer(text):
        source, language, code = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if source is None:
            if language in ("cpp", "c++"):
                yield f"{line}: the line before a C++ snippet must be <!-- from: FILE -->"
        elif not (TOP / source).is_file():
            yield f"{line}: there is no {source}"
        elif without_indentation(code) not in without_indentation((TOP / source).read_text()):
            yield f"{line}: the snippet is not a run of lines from {source}"
    prose = FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)
    for line, words in enumerate(prose.splitlines(), 1):
        for target in LINK.findall(re.sub(r"`[^`]*`", "", words)):
            if not (page.parent / target).exists():
                yield f"{line}: the link to {target} leads nowhere"


if __name__ == "__main__":
    pages = [*TOP.glob("*.md"), *TOP.glob("docs/**/*.md")]
    faults = [f"{page.relative_to(TOP)}:{fault}" for page in pages for fault in faults_of(page)]
    sys.exit("\n".join(faults) or None)
