"""Replays provider replies through `cochat relay` to the official Python SDK, streamed and not.

usage: python_cases.py COCHAT FOLDER...

A case is NAME.body, a reply's bytes, and NAME.json: its `status`, its `headers`, and in `expect`
the `choices`, `usage` and `error` that a caller must get.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import openai
from openai.types.chat import ChatCompletionUserMessageParam

Json = dict[str, Any]
MESSAGES: list[ChatCompletionUserMessageParam] = [{"role": "user", "content": "hello"}]
TEXTS = {"content": "content", "refusal": "refusal", "reasoning": "reasoning_content"}
USAGE_PLACES = {
    "cached_tokens": "prompt_tokens_details",
    "reasoning_tokens": "completion_tokens_details",
}


class Replayer(BaseHTTPRequestHandler):
    """Answers with the case whose path is the request's model."""

    def do_POST(self) -> None:
        path = Path(json.loads(self.rfile.read(int(self.headers["content-length"])))["model"])
        case, body = json.loads(path.read_text()), path.with_suffix(".body").read_bytes()
        self.send_response_only(case["status"])
        for name, value in {**case["headers"], "content-length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@dataclass
class Answer:
    """What the SDK gave, merged in the naive way that only a clean stream allows."""

    choices: dict[int, Json] = field(default_factory=dict)
    usage: Json | None = None
    error: openai.APIError | None = None
    envelopes: set[tuple[str, str, int, str]] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)

    def add(self, reply: Json) -> None:
        self.envelopes.add((reply["id"], reply["object"], reply["created"], reply["model"]))
        if self.usage:
            self.faults.append("a frame follows the usage")
        self.usage = reply["usage"]
        if not reply["choices"] and not self.usage:
            self.faults.append("a frame has no choice")
        for choice in reply["choices"]:
            self.add_choice(choice, choice.get("delta") or choice["message"])

    def add_choice(self, choice: Json, said: Json) -> None:
        if said["role"] != (None if choice["index"] in self.choices else "assistant"):
            self.faults.append("the role is not first, or not only first")
        merged = self.choices.setdefault(choice["index"], {"tool_calls": []})
        if merged.get("finish_reason"):
            self.faults.append("a frame follows the finish reason")
        merged["finish_reason"] = choice["finish_reason"]
        for name, member in TEXTS.items():
            merged[name] = merged.get(name, "") + (said.get(member) or "")
        calls = merged["tool_calls"]
        for piece in said["tool_calls"] or []:
            index = piece.get("index", len(calls))
            if index == len(calls):
                calls.append({"id": "", "name": "", "arguments": ""})
            for name, text in {"id": piece["id"], **(piece.get("function") or {})}.items():
                calls[index][name] = calls[index].get(name, "") + (text or "")


def ask(client: openai.OpenAI, model: str, stream: bool) -> Answer:
    answer, create = Answer(), client.chat.completions.create
    try:
        if stream:
            for chunk in create(
                model=model, messages=MESSAGES, stream=True, stream_options={"include_usage": True}
            ):
                answer.add(chunk.model_dump(warnings=False))
        else:
            answer.add(create(model=model, messages=MESSAGES).model_dump(warnings=False))
    except openai.APIError as error:
        answer.error = error
    return answer


def compare(what: str, got: object, want: object) -> Iterator[str]:
    if (got or None) != (want or None):
        yield f"{what} is {got!r:.100}, not {want!r:.100}"


def choice_faults(got: Json, want: Json) -> Iterator[str]:
    for name in (*TEXTS, "finish_reason"):
        yield from compare(name, got.get(name), want.get(name))
    calls, wanted_calls = got.get("tool_calls", []), want.get("tool_calls") or []
    yield from compare("the number of tool calls", len(calls), len(wanted_calls))
    for call, wanted in zip(calls, wanted_calls, strict=False):
        if not call["id"]:
            yield "a tool call has no id"
        for name, value in wanted.items():
            if value or name != "id":
                yield from compare(f"a tool call's {name}", call[name], value)


def error_faults(error: openai.APIError, case: Json) -> Iterator[str]:
    want = case["expect"]["error"]
    body = error.body if isinstance(error.body, dict) else {}
    kinds = [want["kind"]] if isinstance(want["kind"], str) else want["kind"]
    if body.get("kind") not in kinds or not body.get("code"):
        yield f"the error is {error!r:.200}, not of kind {kinds}"
    if (want.get("message_contains") or "") not in body.get("message", ""):
        yield f"the message {error.message!r:.200} lacks {want['message_contains']!r}"
    if case["status"] != 200:
        yield from compare("the status", getattr(error, "status_code", 200), case["status"])


def faults(answer: Answer, case: Json, model: str, stream: bool) -> Iterator[str]:
    expect = case["expect"]
    yield from answer.faults
    if bool(answer.error) != bool(expect.get("error")):
        yield f"the error is {answer.error!r:.200}, not {expect.get('error')}"
    elif answer.error:
        yield from error_faults(answer.error, case)
    else:
        kind = "chat.completion.chunk" if stream else "chat.completion"
        envelopes = [(bool(id_), *rest[::2]) for id_, *rest in answer.envelopes]
        yield from compare("has id, object, model", envelopes, [(True, kind, model)])
        yield from compare("the number of choices", len(answer.choices), len(expect["choices"]))
        yield from compare("has usage", bool(answer.usage), bool(expect.get("usage")))
        for name, count in (expect.get("usage") or {}).items():
            usage = answer.usage or {}
            place = usage.get(USAGE_PLACES[name]) or {} if name in USAGE_PLACES else usage
            yield from compare(name, place.get(name), count)
    if stream or not answer.error:  # An error body has no room for the partial answer.
        for want in expect.get("choices", []):
            yield from choice_faults(answer.choices.get(want["index"], {}), want)


def check(client: openai.OpenAI, path: Path) -> bool:
    case, passed = json.loads(path.read_text()), True
    for stream in (True, False):
        for fault in faults(ask(client, str(path), stream), case, str(path), stream):
            print(f"{path.stem}, {'streamed' if stream else 'not streamed'}: {fault}")
            passed = False
    return passed


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    cases = sorted(path for folder in sys.argv[2:] for path in Path(folder).rglob("*.json"))
    for name in list(os.environ):
        if "OPENAI_" in name or name.startswith("COCHAT_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Replayer)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    command = [sys.argv[1], "relay", "--quiet", "--listen", "127.0.0.1:0", "--max-retries", "0"]
    command += ["--base-url", f"http://127.0.0.1:{upstream.server_port}/v1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as relay:
        try:
            assert relay.stdout
            url = relay.stdout.readline().split()[-1]
            client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, timeout=60)
            passed = sum(check(client, path) for path in cases)
        finally:
            relay.terminate()
    print(f"Python SDK through the relay: {passed} passed, {len(cases) - passed} failed")
    return 0 if cases and passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
