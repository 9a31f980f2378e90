"""The answers that the server replays, in the shapes that real providers send."""

import functools
import json
import random
import string
import zlib
from collections.abc import Callable
from dataclasses import dataclass

Json = dict[str, object]
Event = Callable[[Json | None, str | None, random.Random], Json]

# Of these 40, 6 need JSON escapes and 4 are not ASCII.
TOKENS = [
    *(" the", " of", " and", ",", ".", " a", " to", " in", " is", " that", " stream", " function"),
    *("ing", "s", " with", " asynchronous", " The", " value", " `", "()", " implementation"),
    *(" for", " 42", " which", " can", ":", " return", " responsibilities", " you", " example"),
    *("\n", ".\n\n", ' "', "\\", "\t", "\x1b[0m", " café", "日本語", " —", " 🙂"),
]
CYCLE = 4096
MIB = 1 << 20
USAGE = {"prompt_tokens": 9, "completion_tokens": "$count", "total_tokens": "$total"}


def choices(delta: Json | None, choice: Json) -> list[Json]:
    return [] if delta is None else [choice]


def openai_event(delta: Json | None, finish: str | None, dice: random.Random) -> Json:
    choice: Json = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    padding = dice.choices(string.ascii_letters + string.digits, k=dice.randrange(16))
    return {
        "id": "chatcmpl-D2pW7nRk4XcJ9sLb6TfY3vHqMzA8e",
        "object": "chat.completion.chunk",
        "created": 1756315657,
        "model": "gpt-4o-mini-2024-07-18",
        "service_tier": "default",
        "system_fingerprint": "fp_83c1d07b2a",
        "choices": choices(delta, choice),
        "usage": None,
        "obfuscation": "".join(padding),
    }


def vllm_event(delta: Json | None, finish: str | None, _: random.Random) -> Json:
    choice: Json = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    return {
        "id": "chatcmpl-5be1c7a09d3f4e62b8a47c10f6d29e35",
        "object": "chat.completion.chunk",
        "created": 1756315657,
        "model": "Qwen/Qwen3-8B",
        "choices": choices(delta, choice | {"token_ids": None}),
    }


def llama_event(delta: Json | None, finish: str | None, _: random.Random) -> Json:
    return {
        "choices": choices(delta, {"finish_reason": finish, "index": 0, "delta": delta}),
        "created": 1756315657,
        "id": "chatcmpl-Tn5Kq2WzB8xLc4VhR7mYd1PfJ6sGa9Eu",
        "model": "Qwen3-8B-Q4_K_M.gguf",
        "system_fingerprint": "b9222-3c585b3",
        "object": "chat.completion.chunk",
    }


def content(text: str) -> Json:
    return {"content": text}


def reasoning(text: str) -> Json:
    return {"content": None, "reasoning_content": text}


def arguments(text: str) -> Json:
    return {"tool_calls": [{"index": 0, "function": {"arguments": text}}]}


ROLE: Json = {"role": "assistant", "content": "", "refusal": None}
CALL: Json = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {
            "index": 0,
            "id": "call_h3Zr8KdV5nQx1LwT7bYc2MfS",
            "type": "function",
            "function": {"name": "write_file", "arguments": ""},
        }
    ],
}


@dataclass(frozen=True)
class Shape:
    """An opening event, a cycle of events with text, a finish, and usage."""

    event: Event
    delta: Callable[[str], Json] = content
    opening: Callable[[], Json] = ROLE.copy
    finish: str = "stop"
    event_mib: int = 0  # If set, the cycle is one event of about this size.

    @functools.cached_property
    def pieces(self) -> list[str]:
        tokens = random.Random(1).choices(TOKENS, k=CYCLE)
        if not self.event_mib:
            return tokens
        text = "".join(tokens)
        return [text * (self.event_mib * MIB // len(encode(text)))]

    def file(self) -> bytes:
        """What the server reads: the opening, the finish, usage and the cycle, a line each."""
        dice = random.Random(2)
        usage = encode(self.event(None, None, dice) | {"usage": USAGE})
        lines = [
            encode(self.event(self.opening(), None, dice)),
            encode(self.event({}, self.finish, dice)),
            usage.replace(b'"$count"', b"$count").replace(b'"$total"', b"$total"),
            *(encode(self.event(self.delta(piece), None, dice)) for piece in self.pieces),
        ]
        return b"\n".join(lines)

    def totals(self, count: int, answers: int) -> dict[str, int]:
        """What a client must report after so many answers of `count` pieces."""
        cycles, rest = divmod(count, len(self.pieces))
        text = "".join(self.pieces).encode() * cycles + "".join(self.pieces[:rest]).encode()
        one = {"pieces": count, "bytes": len(text), "checksum": zlib.crc32(text)}
        return {name: value * answers for name, value in one.items()}


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


SHAPES = {
    "openai": Shape(openai_event),
    "reasoning": Shape(openai_event, reasoning),
    "tool": Shape(openai_event, arguments, CALL.copy, "tool_calls"),
    "vllm": Shape(vllm_event),
    "llama": Shape(llama_event),
    "mib3": Shape(openai_event, event_mib=3),
    "mib30": Shape(openai_event, event_mib=30),
}
