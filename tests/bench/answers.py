"""The answers that the server replays: what any shape is made of, and what it adds up to."""

import functools
import json
import random
import re
import string
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Json = dict[str, object]

# Of these 40, 6 need JSON escapes and 4 are not ASCII.
TOKENS = [
    *(" the", " of", " and", ",", ".", " a", " to", " in", " is", " that", " stream", " function"),
    *("ing", "s", " with", " asynchronous", " The", " value", " `", "()", " implementation"),
    *(" for", " 42", " which", " can", ":", " return", " responsibilities", " you", " example"),
    *("\n", ".\n\n", ' "', "\\", "\t", "\x1b[0m", " café", "日本語", " —", " 🙂"),
]
CYCLE = 4096
MIB = 1 << 20
# The server puts numbers in the place of these. The first is new in each answer.
SERIAL, COUNT, TOTAL = "$serial", "$count", "$total"
CREATED = f"175{SERIAL}"


@dataclass(frozen=True)
class Piece:
    """What one event of the cycle is made from."""

    text: str
    number: int  # From 1.
    dice: random.Random

    def letters(self, most: int) -> str:
        """Random padding."""
        alphabet = string.ascii_letters + string.digits
        return "".join(self.dice.choices(alphabet, k=self.dice.randrange(most)))


@dataclass(frozen=True)
class Shape:
    """Opening events, a cycle of events with text, and closing events."""

    label: str
    opening: Sequence[str]
    event: Callable[[Piece], str]
    closing: Sequence[str]
    event_mib: int = 0  # If set, the cycle is one event of about this size.
    argument: str = ""  # If set, a client gets one piece: JSON with the text as this member.

    @functools.cached_property
    def pieces(self) -> list[str]:
        tokens = random.Random(1).choices(TOKENS, k=CYCLE)
        if not self.event_mib:
            return tokens
        text = "".join(tokens)
        return [text * (self.event_mib * MIB // len(sse({"": text}).encode()))]

    def file(self) -> bytes:
        """What the server reads; replay.hpp gives the format."""
        dice = random.Random(2)
        cycle = [self.event(Piece(text, at + 1, dice)) for at, text in enumerate(self.pieces)]
        return "\0".join([*self.opening, "", *self.closing, "", *cycle]).encode()

    def totals(self, count: int, answers: int) -> dict[str, int]:
        """What a client must report after so many answers of `count` pieces."""
        cycles, rest = divmod(count, len(self.pieces))
        text = "".join(self.pieces).encode() * cycles + "".join(self.pieces[:rest]).encode()
        if self.argument:
            whole = {self.argument: text.decode()}
            count, text = 1, json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()
        one = {"pieces": count, "bytes": len(text), "checksum": zlib.crc32(text)}
        return {name: value * answers for name, value in one.items()}


def sse(event: Json, spaces: int = 0) -> str:
    """`event` as it is sent, named if it has a type, with `spaces` before its last brace."""
    data = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    data = re.sub(r'"(\d*\$(?:serial|count|total))"', r"\1", data)
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {data[:-1]}{' ' * spaces}}}\n\n"
