"""Holds the relay to its bound on memory, and to linear time, on the loads that suit it least."""

import json
import urllib.request
from collections.abc import Mapping, Sequence

from hops import GREETING, Hop, hop_to

from harness import BenchError, Harness, Job, Server

BUDGET_MIB = 64
BOUND_MIB = BUDGET_MIB * 3 // 2 + 16
BUDGET = ["--max-memory", f"{BUDGET_MIB}MiB", "--quiet"]


def post(hop: Hop, path: str, messages: Sequence[Mapping[str, object]]) -> None:
    body = {"model": Job().model, "max_tokens": 9, "messages": messages}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(hop.url + path, json.dumps(body).encode()) as reply:
        reply.read()


def peak_with_requests(harness: Harness, texts: int) -> float:
    """MiB, after requests of 12 MiB have gone to each of eight threads in turn."""
    messages = [{"role": "user", "content": "x" * ((12 << 20) // texts)}] * texts
    flags = [*BUDGET, "--threads", "8"]
    with harness.server() as server, hop_to(harness, "relay", server, flags=flags) as relay:
        for _ in range(16):
            post(relay, "/chat/completions", messages)
        return relay.resident_kib("VmHWM") / 1024


def peak_with_stalls(harness: Harness, *flags: str) -> float:
    """MiB, with as many stalled callers as the budget takes, and an upstream behind TLS."""
    flags += (*BUDGET, "--ca-file", str(harness.certificate))
    with (
        harness.server() as server,
        hop_to(harness, "nginx", server, tls=True) as nginx,
        hop_to(harness, "relay", Server(nginx.port, nginx.url), flags=flags) as relay,
        relay.stalled_by(BUDGET_MIB * 16),
    ):
        return relay.resident_kib("VmHWM") / 1024


def instructions_for_results(harness: Harness, part: Mapping[str, object]) -> int:
    """To translate 4,000 tool results from Messages to chat completions."""
    messages: list[Mapping[str, object]] = [*GREETING]
    for n in range(4000):
        call = {"type": "tool_use", "id": f"c{n}", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": [part]}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]

    def run(wrapper: list[str]) -> str:
        with harness.server() as server, hop_to(harness, "relay", server, wrapper=wrapper) as relay:
            post(relay, "/messages", messages)
        return (harness.folder / "relay.log").read_text()

    return harness.count_in("instructions", run)


def bound_rows(harness: Harness) -> list[list[str]]:
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    images = instructions_for_results(harness, {"type": "image", "source": source})
    texts = instructions_for_results(harness, {"type": "text", "text": "A"})
    figures = {
        "Requests of one 12 MiB text, MiB": (peak_with_requests(harness, 1), BOUND_MIB),
        "Requests of 12 MiB in 4,000 texts, MiB": (peak_with_requests(harness, 4000), BOUND_MIB),
        "Stalled callers, HTTP/1.1 over TLS, MiB": (
            peak_with_stalls(harness, "--http1"),
            BOUND_MIB,
        ),
        "Stalled callers, HTTP/2, MiB": (peak_with_stalls(harness), BOUND_MIB),
        "Results with images / with text, instructions": (images / texts, 3),
    }
    rows = [[load, f"{figure:.1f}", str(bound)] for load, (figure, bound) in figures.items()]
    if any(figure > bound for figure, bound in figures.values()):
        raise BenchError(f"a bound was passed: {rows}")
    return rows
