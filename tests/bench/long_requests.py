"""Counts the relay's instructions for long requests. docs/relay.md gives the method."""

import base64
import http.client
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hops import hop_to

from harness import BenchError, Harness, Job, measure

Json = dict[str, Any]
SHAPE_OF = {
    "chat": "openai",
    "responses": "responses_text",
    "messages": "messages_text",
    "gemini": "gemini_text",
}
CODE = (
    "  for (const Order& order : orders) total += order.price;",
    '  if (name.empty()) throw Error("a name is needed");',
    "}",
    "",
    "// The naïve way is fast enough for these sizes.",
    '\tprintf("%d rows\\n", count);',
    "std::vector<Order> read_orders(std::istream& in) {",
)
JAPANESE = (
    "注文の合計を計算して、結果を表に書き込みます。",
    "名前が空の場合は「エラー」になります。",
)


@dataclass(frozen=True)
class Conversation:
    """An agent's history: in each round a remark, a call and its result."""

    rounds: int = 100
    result_lines: int = 90
    tools: int = 30
    lines: Sequence[str] = CODE
    image_bytes: int = 0  # In the task.
    is_ascii: bool = False  # As Python's json module writes it by default.
    indent: int | None = None
    is_renamed: bool = False

    def body(self, dialect: str, model: str) -> bytes:
        dice = random.Random(0)

        def text(count: int) -> str:
            return "\n".join(dice.choices(self.lines, k=count))

        writer = WRITERS[dialect]()
        for index in range(self.tools):
            names = ("path", "pattern", "reason", "mode")
            fields = {name: {"type": "string", "description": text(2)} for name in names}
            writer.offer(f"tool_{index}", text(9), {"type": "object", "properties": fields})
        writer.ask(text(50), base64.b64encode(dice.randbytes(self.image_bytes)).decode())
        for index in range(self.rounds):
            remark = text(1 + self.result_lines // 25)
            writer.call(f"call_{index}", remark, {"pattern": text(1)}, text(self.result_lines))
        return json.dumps(
            {"model": model, "stream": True, **writer.body},
            ensure_ascii=self.is_ascii,
            indent=self.indent,
            separators=None if self.indent else (",", ":"),
        ).encode()


class ChatWriter:
    path = "/v1/chat/completions"

    def __init__(self) -> None:
        self.body: Json = {"messages": [], "tools": []}

    def offer(self, name: str, description: str, schema: Json) -> None:
        function = {"name": name, "description": description, "parameters": schema}
        self.body["tools"].append({"type": "function", "function": function})

    def ask(self, task: str, png: str) -> None:
        parts: list[Json] = [{"type": "text", "text": task}]
        if png:
            url = f"data:image/png;base64,{png}"
            parts.append({"type": "image_url", "image_url": {"url": url}})
        self.body["messages"].append({"role": "user", "content": parts})

    def call(self, id: str, remark: str, arguments: Json, result: str) -> None:
        function = {"name": "tool_0", "arguments": json.dumps(arguments)}
        call = {"id": id, "type": "function", "function": function}
        self.body["messages"].append({"role": "assistant", "content": remark, "tool_calls": [call]})
        self.body["messages"].append({"role": "tool", "tool_call_id": id, "content": result})


class ResponsesWriter:
    path = "/v1/responses"

    def __init__(self) -> None:
        self.body: Json = {"input": [], "tools": [], "store": False}

    def offer(self, name: str, description: str, schema: Json) -> None:
        self.body["tools"].append(
            {"type": "function", "name": name, "description": description, "parameters": schema}
        )

    def ask(self, task: str, png: str) -> None:
        parts = [{"type": "input_text", "text": task}]
        if png:
            parts.append({"type": "input_image", "image_url": f"data:image/png;base64,{png}"})
        self.body["input"].append({"role": "user", "content": parts})

    def call(self, id: str, remark: str, arguments: Json, result: str) -> None:
        said = {"role": "assistant", "content": [{"type": "output_text", "text": remark}]}
        function = {"name": "tool_0", "arguments": json.dumps(arguments)}
        self.body["input"].append({"type": "message", **said})
        self.body["input"].append({"type": "function_call", "call_id": id, **function})
        self.body["input"].append({"type": "function_call_output", "call_id": id, "output": result})


class MessagesWriter:
    path = "/v1/messages"

    def __init__(self) -> None:
        self.body: Json = {"max_tokens": 4096, "messages": [], "tools": []}

    def offer(self, name: str, description: str, schema: Json) -> None:
        tool = {"name": name, "description": description, "input_schema": schema}
        self.body["tools"].append(tool)

    def ask(self, task: str, png: str) -> None:
        source = {"type": "base64", "media_type": "image/png", "data": png}
        images = [{"type": "image", "source": source}] if png else []
        self.say("user", {"type": "text", "text": task}, *images)

    def call(self, id: str, remark: str, arguments: Json, result: str) -> None:
        call = {"type": "tool_use", "id": id, "name": "tool_0", "input": arguments}
        self.say("assistant", {"type": "text", "text": remark}, call)
        self.say("user", {"type": "tool_result", "tool_use_id": id, "content": result})

    def say(self, role: str, *blocks: Json) -> None:
        self.body["messages"].append({"role": role, "content": blocks})


WRITERS: dict[str, type[ChatWriter | ResponsesWriter | MessagesWriter]] = {
    "chat": ChatWriter,
    "responses": ResponsesWriter,
    "messages": MessagesWriter,
}
CONVERSATIONS = {
    "100 rounds with source code": Conversation(),
    "400 rounds": Conversation(rounds=400),
    "Indented, for a renamed model": Conversation(indent=2, is_renamed=True),
    "Japanese": Conversation(result_lines=50, lines=JAPANESE),
    "Japanese in ASCII escapes": Conversation(result_lines=25, lines=JAPANESE, is_ascii=True),
    "1,000 rounds of one line": Conversation(rounds=1000, result_lines=1),
    "One image, and no tools": Conversation(rounds=0, tools=0, image_bytes=300_000),
}


def boosts_instructions(harness: Harness, body: bytes) -> float:
    path = harness.folder / "request.json"
    path.write_bytes(body)

    def count(times: int) -> int:
        command: list[str | Path] = [harness.programs / "bench_encode", "parse", str(times), path]
        return harness.count_in("instructions", lambda wrapper: measure([*wrapper, *command])[2])

    return (count(3) - count(1)) / 2


def relays_instructions(harness: Harness, talk: Conversation, caller: str, upstream: str) -> float:
    job = Job(shape=SHAPE_OF[upstream], count=1)
    body = talk.body(caller, "alias" if talk.is_renamed else job.model)
    flags = ["--api", upstream, "--map-model", f"alias={job.model}"]

    def run(calls: int, wrapper: list[str]) -> str:
        with (
            harness.server([job.shape]) as server,
            hop_to(harness, "relay", server, flags=flags, wrapper=wrapper) as hop,
        ):
            connection = http.client.HTTPConnection("127.0.0.1", hop.port, timeout=120)
            for _ in range(calls):
                connection.request("POST", WRITERS[caller].path, body)
                response = connection.getresponse()
                answer = response.read()
                if response.status != 200:
                    raise BenchError(f"{caller} to {upstream} was answered with {answer[:300]!r}")
            connection.close()
        return (harness.folder / "relay.log").read_text()

    def count(calls: int) -> int:
        return harness.count_in("instructions", lambda wrapper: run(calls, wrapper))

    return (count(3) - count(1)) / 2


def request_rows(harness: Harness, is_quick: bool = False) -> list[list[str]]:
    """The worst pair within a dialect, and across dialects, as multiples of Boost.JSON's work."""
    conversations = CONVERSATIONS
    pairs = {caller: list(SHAPE_OF) for caller in WRITERS}
    if is_quick:
        conversations = {"3 rounds": Conversation(rounds=3, image_bytes=100)}
        pairs = {"chat": ["chat"], "responses": ["messages"], "messages": ["gemini"]}
    rows = []
    for name, talk in conversations.items():
        within: list[float] = []
        across: list[float] = []
        for caller, upstreams in pairs.items():
            boosts = boosts_instructions(harness, talk.body(caller, "model"))
            for upstream in upstreams:
                ratio = relays_instructions(harness, talk, caller, upstream) / boosts
                (within if caller == upstream else across).append(ratio)
        size = len(talk.body("chat", "model")) >> 10
        rows.append([name, f"{size:,}", f"{max(within):.2f}", f"{max(across):.2f}"])
    return rows
