"""The benchmark's figures and targets, as Markdown tables and as a chart."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

LABELS = {
    "floor": "Floor",
    "cochat": "cochat",
    "by_hand": "Beast by hand",
    "libcurl": "libcurl",
    "node": "Node SDK",
    "python": "Python SDK",
}

Values = dict[str, float]  # By client.


@dataclass(frozen=True)
class Target:
    """A figure of cochat's that must not pass a limit."""

    name: str
    value: float
    limit: float

    @property
    def met(self) -> bool:
        return self.value <= self.limit


@dataclass
class Report:
    """Collects results in the order in which they are measured."""

    figures: dict[str, Values] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    panels: dict[str, Values] = field(default_factory=dict)  # Microseconds for each chunk.

    def limit(self, name: str, values: Values, limit: float) -> None:
        """Adds a target for cochat's value, if cochat ran."""
        if "cochat" in values:
            self.targets.append(Target(name, values["cochat"], limit))

    def ratio(self, name: str, values: Values, other: str, limit: float) -> None:
        """Adds a target for cochat's value over another client's, if both ran."""
        if "cochat" in values and values.get(other, 0) > 0:
            self.limit(f"{name} / {LABELS[other]}", relative(values, other), limit)

    def markdown(self) -> str:
        clients = [name for name in LABELS if any(name in row for row in self.figures.values())]
        figures = [
            [name, *(number(row[client]) if client in row else "" for client in clients)]
            for name, row in self.figures.items()
        ]
        targets = [
            [target.name, number(target.value), f"{target.limit:g}", "yes" if target.met else "NO"]
            for target in self.targets
        ]
        text = table(["", *(LABELS[client] for client in clients)], figures)
        if targets:
            text += "\n" + table(["Target", "cochat", "At most", "Met"], targets)
        return text

    def svg(self) -> str:
        """A panel of bars for each workload. The floor decodes nothing, so it is left out."""
        parts, y = [], 10
        for title, costs in self.panels.items():
            y += 26
            parts.append(f'<text x="16" y="{y}" font-weight="600">{html.escape(title)}</text>')
            rates = {name: 1e6 / cost for name, cost in costs.items() if name != "floor"}
            for name in sorted(rates, key=rates.__getitem__, reverse=True):
                y += 26
                width = max(1, round(420 * rates[name] / max(rates.values())))
                colour = "#0969da" if name == "cochat" else "#afb8c1"
                parts += [
                    f'<text x="126" y="{y}" text-anchor="end">{LABELS[name]}</text>',
                    f'<rect x="136" y="{y - 14}" width="{width}" height="19" fill="{colour}"/>',
                    f'<text x="{144 + width}" y="{y}">{number(rates[name])}</text>',
                ]
            y += 18
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{y}" role="img"'
                f' viewBox="0 0 660 {y}" font-family="sans-serif" font-size="14" fill="#1f2328">',
                "<title>Chunks that each client reads in a second of CPU time</title>",
                '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
                *parts,
                "</svg>\n",
            ]
        )


def relative(values: Values, other: str) -> Values:
    return {name: value / values[other] for name, value in values.items()}


def number(value: float) -> str:
    """Three significant digits, and at most three decimals."""
    if abs(value) < 0.0005:
        return "0"
    decimals = min(3, 2 - math.floor(math.log10(abs(value))))
    return f"{round(value, decimals):,.{max(0, decimals)}f}"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table that also lines up in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "".join(
        f"| {' | '.join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])} |\n"
        for row in [head, rule, *rows]
    )
