"""Replays provider replies through `cochat relay` to the official SDKs and their own accumulators.

usage: python_cases.py [--node] COCHAT FOLDER...

The Python SDK asks for each reply streamed and not. With --node the Node SDK streams it instead,
and NODE_PATH must lead to that package.

A case is NAME.body, a reply's bytes, and NAME.json: its `status`, its `headers`, its `api` unless
that is chat, and in `expect` the `choices`, `usage` and `error` that a caller must get.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import openai
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionUserMessageParam

Json = dict[str, Any]
MESSAGES: list[ChatCompletionUserMessageParam] = [{"role": "user", "content": "hello"}]
TEXTS = {"content": "content", "refusal": "refusal"}
# Node's accumulator keeps only the last piece of a text that it does not know.
ALL_TEXTS = TEXTS | {"reasoning": "reasoning_content"}
NO_FINISH = "missing finish_reason for choice 0"
USAGE_PLACES = {
    "cached_tokens": "prompt_tokens_details",
    "reasoning_tokens": "completion_tokens_details",
}


class Replayer(BaseHTTPRequestHandler):
    """Answers with the case whose path is the request's model."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        in_path = unquote(self.path.removeprefix("/v1/models/").partition(":")[0])  # Gemini's.
        path = Path(request.get("model", in_path))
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
    """What an SDK made of a reply."""

    reply: Json = field(default_factory=dict)
    error: Json | None = None
    status: int | None = None
    frames: list[Json] = field(default_factory=list)


def request_for(path: Path) -> Json:
    count = len(json.loads(path.read_text())["expect"].get("choices", []))
    return {"model": str(path), "messages": MESSAGES, "n": max(count, 1)}


def ask(client: openai.OpenAI, request: Json, stream: bool) -> Answer:
    answer, create = Answer(), client.chat.completions.create
    try:
        if not stream:
            return Answer(create(**request).model_dump(warnings=False))
        state: ChatCompletionStreamState[None] = ChatCompletionStreamState()
        for chunk in create(**request, stream=True, stream_options={"include_usage": True}):
            answer.frames.append(chunk.model_dump(warnings=False))
            state.handle_chunk(chunk)
            answer.reply = state.current_completion_snapshot.model_dump(warnings=False)
    except openai.APIError as error:
        answer.error = error.body if isinstance(error.body, dict) else {"message": error.message}
        answer.status = getattr(error, "status_code", None)
    return answer


def ask_node(url: str, requests: list[Json]) -> list[Answer]:
    command = ["node", str(Path(__file__).with_name("node_cases.cjs")), url]
    feed = json.dumps([{**each, "stream_options": {"include_usage": True}} for each in requests])
    output = subprocess.check_output(command, input=feed, text=True)
    return [Answer(**result) for result in json.loads(output)]


def compare(what: str, got: object, want: object) -> Iterator[str]:
    if (got or None) != (want or None):
        yield f"{what} is {got!r:.100}, not {want!r:.100}"


def frame_faults(frames: list[Json]) -> Iterator[str]:
    """What would trip a caller who reads the frames with no accumulator."""
    finished: dict[int, bool] = {}
    if len({(each["id"], each["object"], each["created"], each["model"]) for each in frames}) > 1:
        yield "the frames differ in id, object, time or model"
    if any(frame["usage"] for frame in frames[:-1]):
        yield "a frame follows the usage"
    for frame in frames:
        if not frame["choices"] and not frame["usage"]:
            yield "a frame has no choice"
        for choice in frame["choices"]:
            if choice["delta"]["role"] != (None if choice["index"] in finished else "assistant"):
                yield "the role is not first, or not only first"
            if finished.get(choice["index"]):
                yield "a frame follows the finish reason"
            finished[choice["index"]] = bool(choice["finish_reason"])


def choice_faults(got: Json, want: Json, texts: dict[str, str]) -> Iterator[str]:
    message = got.get("message") or {}
    for name, member in texts.items():
        yield from compare(name, message.get(member), want.get(name))
    yield from compare("finish_reason", got.get("finish_reason"), want.get("finish_reason"))
    calls, wanted_calls = message.get("tool_calls") or [], want.get("tool_calls") or []
    yield from compare("the number of tool calls", len(calls), len(wanted_calls))
    for call, wanted in zip(calls, wanted_calls, strict=False):
        if not call["id"]:
            yield "a tool call has no id"
        for name, value in wanted.items():
            if value or name != "id":
                yield from compare(f"a tool call's {name}", (call | call["function"])[name], value)


def error_faults(error: Json, status: int | None, case: Json) -> Iterator[str]:
    want, message = case["expect"]["error"], error.get("message", "")
    kinds = [want["kind"]] if isinstance(want["kind"], str) else want["kind"]
    if error.get("kind") not in kinds or not error.get("code"):
        yield f"the error is {error!r:.200}, not of kind {kinds}"
    if (want.get("message_contains") or "") not in message:
        yield f"the message {message!r:.200} lacks {want['message_contains']!r}"
    if case["status"] != 200:
        is_callers_fault = case["status"] >= 500 and error.get("kind") == "context_length"
        yield from compare("the status", status, 400 if is_callers_fault else case["status"])


def faults(answer: Answer, path: Path, is_node: bool) -> Iterator[str]:
    case, reply = json.loads(path.read_text()), answer.reply
    expect = case["expect"]
    yield from frame_faults(answer.frames)
    if answer.error == {"message": NO_FINISH} and not expect.get("error"):
        # The relay makes up no finish reason, and Node's accumulator demands one but for audio.
        yield from compare("finish_reason", None, expect["choices"][0].get("finish_reason"))
        return
    if bool(answer.error) != bool(expect.get("error")):
        yield f"the error is {answer.error!r:.200}, not {expect.get('error')}"
    elif answer.error:
        yield from error_faults(answer.error, answer.status, case)
    else:
        yield from compare("has id, model", (bool(reply["id"]), reply["model"]), (True, str(path)))
        yield from compare("the number of choices", len(reply["choices"]), len(expect["choices"]))
        usage = reply.get("usage") or {}
        yield from compare("has usage", bool(usage), bool(expect.get("usage")))
        for name, count in (expect.get("usage") or {}).items():
            place = usage.get(USAGE_PLACES[name]) or {} if name in USAGE_PLACES else usage
            yield from compare(name, place.get(name), count)
    if answer.frames or not answer.error:  # Otherwise there is no room for a partial answer.
        got = {choice["index"]: choice for choice in reply.get("choices", [])}
        for want in expect.get("choices", []):
            choice = got.get(want["index"], {})
            if is_node and choice.get("message", {}).get("audio"):
                want["finish_reason"] = want.get("finish_reason") or "stop"  # Node's own guess.
            yield from choice_faults(choice, want, TEXTS if is_node else ALL_TEXTS)


def failures(url: str, cases: list[Path], is_node: bool) -> set[Path]:
    requests = [request_for(path) for path in cases]
    if is_node:
        ways = {"Node": ask_node(url, requests)}
    else:
        client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, timeout=60)
        ways = {
            "streamed": [ask(client, request, True) for request in requests],
            "not streamed": [ask(client, request, False) for request in requests],
        }
    failed = set()
    for way, answers in ways.items():
        for path, answer in zip(cases, answers, strict=True):
            for fault in faults(answer, path, is_node):
                print(f"{path.stem}, {way}: {fault}")
                failed.add(path)
    return failed


def relay_cases(sdk: str, failures_at: Callable[[str, list[Path]], set[Path]]) -> int:
    """Judges the cases of the command line through a relay for each dialect. Returns a status."""
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    cases = sorted(path for folder in sys.argv[2:] for path in Path(folder).rglob("*.json"))
    for name in list(os.environ):
        is_ours = "OPENAI_" in name or name.startswith(
            ("ANTHROPIC_", "COCHAT_", "GOOGLE_", "GEMINI_")
        )
        if is_ours or name.lower().endswith("_proxy"):
            del os.environ[name]
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Replayer)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    dialects: dict[str, list[Path]] = {}
    for path in cases:
        dialects.setdefault(json.loads(path.read_text()).get("api", "chat"), []).append(path)
    command = [sys.argv[1], "relay", "--quiet", "--listen", "127.0.0.1:0", "--max-retries", "0"]
    command += ["--base-url", f"http://127.0.0.1:{upstream.server_port}/v1", "--api"]
    passed = len(cases)
    for dialect, its_cases in dialects.items():
        with subprocess.Popen([*command, dialect], stdout=subprocess.PIPE, text=True) as relay:
            try:
                assert relay.stdout
                url = relay.stdout.readline().split()[-1]
                passed -= len(failures_at(url, its_cases))
            finally:
                relay.terminate()
    print(f"{sdk} through the relay: {passed} passed, {len(cases) - passed} failed")
    return 0 if cases and passed == len(cases) else 1


def main() -> int:
    if is_node := "--node" in sys.argv:
        sys.argv.remove("--node")
    sdk = "Node SDK" if is_node else "Python SDK"
    return relay_cases(sdk, lambda url, cases: failures(url, cases, is_node))


if __name__ == "__main__":
    sys.exit(main())
