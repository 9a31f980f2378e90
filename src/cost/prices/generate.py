#!/usr/bin/env python3
"""Writes table.inc from a copy of genai-prices' prices/new_data/v2/data.json and the supplement."""

import argparse
import copy
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ALWAYS = date(1970, 1, 1)
PROVIDERS = "openai", "anthropic", "google"
# In the order of a row's rates.
KINDS = "input", "cache_read", "cache_write", "cache_write_1h", "output"
KINDS_OF_SOUND = "input_audio", "output_audio"
# Open weights have no one price, and a usage does not count pictures, video or speech apart.
UNPRICED = re.compile(r"oss|gemma|image|omni|live|realtime|audio-preview|transcribe|tts|^ft:|\.ft-")
Rates = dict[str, float]


@dataclass
class Period:
    rates: dict[int, Rates] = field(default_factory=dict)  # By the size that a prompt is above.
    tiers: dict[str, float] = field(default_factory=dict)


@dataclass
class Model:
    names: list[str]
    periods: dict[date, Period] = field(default_factory=dict)


def names_in(match: dict[str, Any]) -> Iterator[str]:
    """Only whole names, since a pattern would also fit later models that have other prices."""
    for kind, value in match.items():
        if kind == "or":
            yield from (name for each in value for name in names_in(each))
        elif kind in ("equals", "starts_with") and not re.search(r"[-@]$|-20\d\d$", value):
            yield re.sub(r"-20\d\d-?\d\d-?\d\d$", "", value)


def period_of(prices: dict[str, Any]) -> Period:
    steps: dict[str, dict[int, float]] = {}
    for kind in KINDS + KINDS_OF_SOUND:
        if isinstance(price := prices.get(f"{kind}_mtok"), dict):
            steps[kind] = {0: price["base"]} | {t["start"]: t["price"] for t in price["tiers"]}
        elif price is not None:
            steps[kind] = {0: price}
    period = Period()
    for size in {size for each in steps.values() for size in each}:
        period.rates[size] = {k: s[max(n for n in s if n <= size)] for k, s in steps.items()}
    return period


def read_models(data: list[dict[str, Any]]) -> dict[str, Model]:
    models: dict[str, Model] = {}
    taken: set[str] = set()
    for provider in (each for name in PROVIDERS for each in data if each["id"] == name):
        for entry in provider["models"]:
            dated = entry["prices"]
            dated = dated if isinstance(dated, list) else [{"prices": dated}]
            is_resold = provider["id"] == "google" and entry["id"].startswith("claude")
            if is_resold or UNPRICED.search(entry["id"]) or "input_mtok" not in dated[0]["prices"]:
                continue
            names = dict.fromkeys([entry["id"], *names_in(entry["match"])])
            model = models[entry["id"]] = Model([name for name in names if name not in taken])
            taken.update(names)
            for each in dated:
                # Any other constraint, such as a time of day, is an error here.
                since = each["constraint"]["start_date"] if "constraint" in each else str(ALWAYS)
                model.periods[date.fromisoformat(since)] = period_of(each["prices"])
    return models


def apply(change: dict[str, Any], model: Model) -> None:
    since = change.get("since", ALWAYS)
    if "rates" in change:
        model.periods = {day: each for day, each in model.periods.items() if day < since}
        rates = dict(zip(("input", "cache_read", "output"), change["rates"], strict=True))
        model.periods[since] = Period({0: rates})
    elif since not in model.periods:
        earlier = max(day for day in model.periods if day < since)
        model.periods[since] = copy.deepcopy(model.periods[earlier])
    for period in (each for day, each in model.periods.items() if day >= since):
        period.tiers = change.get("tiers", period.tiers)
        if "long" in change:
            size, for_input, for_output = change["long"]
            usual = period.rates[0].items()
            period.rates[size] = {
                k: r * (for_output if "out" in k else for_input) for k, r in usual
            }
        for rates in period.rates.values():
            for kind, multiple in zip(KINDS[2:4], change.get("writes", []), strict=False):
                rates[kind] = multiple * rates["input"]


def rows_of(model: Model) -> Iterator[str]:
    for day, period in sorted(model.periods.items()):
        for size, rates in sorted(period.rates.items()):
            rates = {"output": 0.0} | rates
            figures = (f"{rates[k]:.6g}" if k in rates else "{}" for k in KINDS + KINDS_OF_SOUND)
            tiers = ", ".join(f'{{"{name}", {times}}}' for name, times in period.tiers.items())
            start = f'"{" ".join(model.names)}", {day:%Y%m%d}, {size}'
            end = f", {{{{{tiers}}}}}" if tiers and size == 0 else ""
            yield f"{{{start}, {', '.join(figures)}{end}}},\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="data.json")
    parser.add_argument("day", type=date.fromisoformat, help="the day of that copy")
    parser.add_argument("--output", type=Path, default=HERE / "table.inc")
    given = parser.parse_args()

    models = read_models(json.loads(given.data.read_bytes()))
    for entry in tomllib.loads((HERE / "supplement.toml").read_text(encoding="utf-8"))["entry"]:
        for change in entry["changes"]:
            for name in change["models"]:
                apply(entry | change, models.setdefault(name, Model([name])))
    head = f"// Made by generate.py from genai-prices of {given.day} (see NOTICE).\n"
    rows = (row for model in models.values() if model.names for row in rows_of(model))
    given.output.write_text(head + "".join(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
