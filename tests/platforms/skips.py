"""Counts the tests in ctest's JUnit file, and lists the skipped ones under their reasons.

It fails if one gives no reason, or if no test has passed over HTTP/2 or with TLS.
"""

import re
import sys
from collections import defaultdict
from xml.etree import ElementTree


def main(path: str) -> str | None:
    passed: list[str] = []
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    for case in ElementTree.parse(path).iter("testcase"):
        name = case.get("name", "")
        if case.get("status") == "run":
            passed.append(name)
        else:
            reason = re.search(r": Skipped\r?\n([^[\r\n].*)", case.findtext("system-out", ""))
            skipped[reason[1].strip() if reason else ""].append(name)
    print(f"{len(passed)} tests passed, and {sum(map(len, skipped.values()))} were skipped.")
    for reason_text, names in skipped.items():
        print(reason_text, *names, sep="\n  ")
    for part in ("Http2", "Tls"):
        if not any(part in name for name in passed):
            return f"No test with {part} in its name has run."
    return "A test was skipped with no reason." if "" in skipped else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
