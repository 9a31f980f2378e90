"""Prints a public header as Doxygen is to see it. Every line keeps its number."""

import re
import sys
from pathlib import Path

# What a declaration that needs no contract of its own is said to do.
STOCK_CONTRACTS = {
    r"\w+\(\) = default;": "Gives every member its default value.",
    r"virtual ~\w+\(\) = default;": "A derived object may be destroyed through this class.",
    r"bool operator==\(.*\) const = default;": "Compares every member.",
    r".*\(const \w+&\) = delete;": "It cannot be copied.",
}

# The members of detail::OpenEnum, whose aliases are shown as classes.
OPEN_ENUM = (
    r"class \1 { public: "
    r"/** Makes the value `none`. */ \1(); "
    r"/** Makes one of the named values. */ \1(Value value) noexcept; "
    r"/** Makes one from its text on the wire. An unknown text gives `other`, and is kept. */ "
    r"explicit \1(std::string_view name); "
    r"/** Converts to the named value, for comparisons and `switch`. */ "
    r"operator Value() const noexcept; "
    r"/** The text on the wire, which `<<` also writes. */ "
    r"std::string_view name() const noexcept; };"
)

# What is public to the compiler, but no part of the API. `adaptors` is shown as part of `cochat`.
HIDDEN = (
    r"^namespace (detail|boost::asio) \{(\n.*;\n\}$|(?s:.*?)^\}  // namespace detail)",
    r"^template <.*>\nstruct (std|boost)::.*\{(\};|(?s:.*?)^\};)$",
    r"^(  /// .*\n)?  (detail::\w+ \w+;|explicit \w+\(detail::|using \w+ = detail::).*",
    r"^  template <.*>\n  friend class detail::.*",
    r"^\}  // namespace adaptors|^(using )?namespace adaptors.*",
)


def subject_of(header: Path) -> str:
    for block in Path(__file__).with_name("subjects.dox").read_text().split("@defgroup ")[1:]:
        if f"`{header.name}`" in block:
            return block.split()[0]
    return ""


def filtered(header: Path) -> str:
    text = header.read_text()
    for hidden in HIDDEN:
        text = re.sub(hidden, lambda found: "\n" * found[0].count("\n"), text, flags=re.M)
    for declaration, contract in STOCK_CONTRACTS.items():
        bare = rf"^(?! *///)(.*\n +{declaration})$"
        while re.search(bare, text, flags=re.M):
            text = re.sub(bare, rf"\1  ///< {contract}", text, flags=re.M)
    text = re.sub(r"using (\w+) = detail::OpenEnum<.*", OPEN_ENUM, text)
    text = text.replace("detail::Pull<T> next", "boost::asio::awaitable<std::optional<T>> next")
    group = f"/** @addtogroup {subject_of(header)} */ /** @{{ */"
    text = re.sub(r"namespace cochat(::mcp)? \{", rf"\g<0> {group}", text)
    text = re.sub(r"\}  // namespace cochat(::mcp)?", "/** @} */ }", text)
    return text.replace("#pragma once", "/** @file */")


if __name__ == "__main__":
    print(filtered(Path(sys.argv[1])))
