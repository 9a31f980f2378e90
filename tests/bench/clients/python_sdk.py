"""The official Python SDK. usage: python_sdk.py URL MODEL STREAMS [CALLS]"""

import asyncio
import sys
import zlib
from collections import Counter
from pathlib import Path

from openai import AsyncOpenAI
from openai.types.chat.chat_completion_chunk import ChoiceDelta


def output_of(delta: ChoiceDelta) -> str | None:
    if delta.content:
        return delta.content
    if delta.tool_calls and delta.tool_calls[0].function:
        return delta.tool_calls[0].function.arguments
    return getattr(delta, "reasoning_content", None)


async def chat(client: AsyncOpenAI, model: str, calls: int, totals: Counter[str]) -> None:
    for _ in range(calls):
        stream = await client.chat.completions.create(
            model=model,
            messages=[{"role": "user", "content": "hi"}],
            stream=True,
            stream_options={"include_usage": True},
        )
        pieces = [
            piece
            async for chunk in stream
            for choice in chunk.choices
            if (piece := output_of(choice.delta))
        ]
        text = "".join(pieces).encode()
        totals.update(pieces=len(pieces), bytes=len(text), checksum=zlib.crc32(text))


async def main(url: str, model: str, streams: str, calls: str = "1", *_: str) -> None:
    if not url.startswith("http://127.0.0.1:"):
        sys.exit("the URL must be on 127.0.0.1")
    totals: Counter[str] = Counter()
    async with AsyncOpenAI(base_url=url, api_key="bench-key", max_retries=0) as client:
        await asyncio.gather(
            *(chat(client, model, int(calls), totals) for _ in range(int(streams)))
        )
    totals["peak_kib"] = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(*(f"{name}={value}" for name, value in totals.items()))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
