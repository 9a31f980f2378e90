"""Holds the answers of `cochat profile --sweep` against servers of known capacity.

The servers wait and do not compute, so all the sweeps run side by side.
"""

import argparse
import asyncio
import heapq
import json
import random
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import RELEASE_PROGRAMS

TOKENS = 5

Tokens = Callable[[], AsyncIterator[None]]


class Slots:
    """Gives each call a slot for `answer_s`, in the order of arrival."""

    def __init__(self, count: int, answer_s: float) -> None:
        self.free_at = [0.0] * count
        self.answer_s = answer_s
        self.token_s = answer_s / TOKENS

    def start_of(self, arrival: float) -> float:
        start = max(arrival, self.free_at[0])
        heapq.heapreplace(self.free_at, start + self.answer_s)
        return start

    async def tokens(self) -> AsyncIterator[None]:
        start = self.start_of(time.monotonic())
        for token in range(1, TOKENS + 1):
            await asyncio.sleep(start + token * self.token_s - time.monotonic())
            yield


class Batching:
    """Takes every call at once, and needs `share_s` for each open call to make a token."""

    def __init__(self, share_s: float) -> None:
        self.share_s = share_s
        self.open = 0

    async def tokens(self) -> AsyncIterator[None]:
        self.open += 1
        for _ in range(TOKENS):
            await asyncio.sleep(self.share_s * self.open)
            yield
        self.open -= 1


def true_rate(slots: int, answer_s: float, limit_s: float) -> float:
    """The highest rate at which 99% of 200,000 simulated arrivals get a first token in time."""
    low, high = 0.0, slots / answer_s
    for _ in range(10):
        rate, now, late = (low + high) / 2, 0.0, 0
        queue, chance = Slots(slots, answer_s), random.Random(1)
        for _ in range(200_000):
            now += chance.expovariate(rate)
            late += queue.start_of(now) - now + queue.token_s > limit_s
        low, high = (rate, high) if late <= 2000 else (low, rate)
    return low


@dataclass
class Case:
    name: str
    tokens: Tokens
    flags: str
    truth: float

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send(members: str) -> None:
            event = f"data: {{{members}}}\n\n"
            writer.write(f"{len(event):x}\r\n{event}\r\n".encode())

        while await reader.read(1):
            length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            await reader.readexactly(int(length[1]) if length else 0)
            writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            async for _ in self.tokens():
                send('"choices":[{"delta":{"content":" word"}}]')
            usage = f'"usage":{{"prompt_tokens":10,"completion_tokens":{TOKENS}}}'
            send('"choices":[{"delta":{},"finish_reason":"length"}],' + usage)
            writer.write(b"0\r\n\r\n")
        writer.close()

    async def error(self, cochat: Path) -> float:
        """Sweeps this server, and gives the answer's relative distance from the truth."""
        async with await asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=1024) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            words = f"profile --sweep --json -m m --base-url {url} {self.flags}".split()
            pipe = asyncio.subprocess.PIPE
            run = await asyncio.create_subprocess_exec(
                cochat, *words, env={}, stdout=pipe, stderr=pipe
            )
            output, messages = await run.communicate()
        if run.returncode != 0:
            sys.exit(f"bench: {self.name}: {messages.decode()}")
        sweep = json.loads(output)
        settings = sweep["best"]["settings"]
        answer = float(settings["rate"] or settings["concurrency"])
        minutes = sum(step["duration_s"] for step in sweep["steps"]) / 60
        print(
            f"{self.name}, {self.flags}: {answer:g} after {minutes:.0f} minutes, and the "
            f"truth is {self.truth:.3g}: {answer / self.truth - 1:+.1%} (target: within 15%)",
            *sweep["warnings"],
            sep="\n  ",
            flush=True,
        )
        return answer / self.truth - 1


def cases() -> Iterator[Case]:
    yield Case("batching", Batching(0.01).tokens, "--slo-tpot 0.255", 25)
    # One call more than the slots waits for a whole answer, and 1.35 s allows two such waits.
    for slots, limit_s, most in ((3, 0.35, 3), (10, 0.35, 10), (48, 0.35, 48), (10, 1.35, 30)):
        yield Case(f"{slots} slots", Slots(slots, 0.5).tokens, f"--slo-ttft {limit_s}", most)
    queues = [(slots, 0.5, limit_s) for slots in (10, 48) for limit_s in (0.35, 1.35)]
    for slots, answer_s, limit_s in [(3, 0.2, 0.14), (3, 0.5, 1.35), *queues]:
        rate = true_rate(slots, answer_s, limit_s)
        load = f"--rate {0.4 * slots / answer_s:g}"
        name = f"{slots} slots of {answer_s} s"
        yield Case(name, Slots(slots, answer_s).tokens, f"{load} --slo-ttft {limit_s}", rate)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=RELEASE_PROGRAMS, help="their folder")
    options = parser.parse_args()
    sweeps = [case.error(options.programs / "cochat") for case in cases()]
    print(f"the largest error is {max(await asyncio.gather(*sweeps), key=abs):+.1%}")


if __name__ == "__main__":
    asyncio.run(main())
