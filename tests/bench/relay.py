"""Measures `cochat relay` beside nginx with buffering off. docs/relay.md gives the method."""

import argparse
import contextlib
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from harness import RELEASE_PROGRAMS, BenchError, Harness, Job, Server, clean_environment
from report import number, table

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{ worker_connections 8192; }}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    location / {{
      proxy_pass http://127.0.0.1:{upstream}; proxy_http_version 1.1; proxy_buffering off;
    }}
  }}
}}
"""


@dataclass(frozen=True)
class Hop:
    """What callers connect to. Without a process, it is the server itself."""

    port: int
    pid: int | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def cpu_s(self) -> float:
        if self.pid is None:
            return 0
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_kib(self) -> int:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmRSS:")[1].split()[0])


@dataclass(frozen=True)
class Link:
    """One end of an established TCP connection, with the bytes that the kernel holds for it."""

    port: int
    peer_port: int
    queued: int


@dataclass(frozen=True)
class Cost:
    """What one hop cost under paced load."""

    cpu_us: float  # For each chunk.
    late_ms: float  # The median time from when a chunk was due to its arrival.


def links() -> list[Link]:
    row = re.compile(r"\d+: \w+:(\w+) \w+:(\w+) 01 (\w+):(\w+) ")
    rows = ([int(n, 16) for n in found] for found in row.findall(Path("/proc/net/tcp").read_text()))
    return [Link(port, peer, unsent + unread) for port, peer, unsent, unread in rows]


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.05)


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def hop_to(harness: Harness, name: str, server: Server) -> Iterator[Hop]:
    """Puts "relay" or "nginx", with one thread, in front of the server, or for "direct" nothing."""
    if name == "direct":
        yield Hop(server.port)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command: list[str | Path]
    if name == "relay":
        flags = ["--base-url", server.url, "--listen", f"127.0.0.1:{port}"]
        command = [harness.programs / "cochat", "relay", *flags]
    else:
        config = harness.folder / "nginx.conf"
        config.write_text(NGINX_CONFIG.format(port=port, upstream=server.port))
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [nginx, "-e", "stderr", "-p", harness.folder, "-c", config]
    with (
        (harness.folder / f"{name}.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=clean_environment()) as process,
    ):
        try:
            wait_until(lambda: accepts(port), f"{name} to listen")
            yield Hop(port, process.pid)
        finally:
            process.kill()


def call(hop: Hop, job: Job) -> socket.socket:
    body = f'{{"model":"{job.model}","messages":[{{"role":"user","content":"hi"}}],"stream":true}}'
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}"
    caller = socket.create_connection(("127.0.0.1", hop.port))
    caller.sendall(f"{head}\r\n\r\n{body}".encode())
    return caller


def median_lateness_ms(caller: socket.socket, job: Job) -> float:
    """How long after they were due the chunks came, if they were due on multiples of the period."""
    arrivals: list[float] = []
    while len(arrivals) <= job.count:
        if not (received := caller.recv(65536)):
            raise BenchError("the probe's stream was cut off")
        arrivals += [time.monotonic() * 1000] * received.count(b"data: ")
    starts = [at - i * job.period_ms for i, at in enumerate(arrivals[1 : job.count + 1])]
    return statistics.median(starts) - min(starts) // job.period_ms * job.period_ms


def paced(harness: Harness, name: str, job: Job) -> Cost:
    """Runs the job's streams, and a probe among them, through a hop."""
    # The server writes to its nth connection at n ms into each period, in the order of n. So the
    # probe, which connects between two halves, is due on the period and has half a batch before it.
    half = replace(job, streams=job.streams // 2)
    with harness.server() as server, hop_to(harness, name, server) as hop:
        before = hop.cpu_s()
        with ThreadPoolExecutor() as pool:

            def wait_for_streams(count: int) -> None:
                wait_until(
                    lambda: sum(link.peer_port == server.port for link in links()) >= count,
                    f"{count} streams through {name}",
                )

            loads = [pool.submit(harness.run_against, hop.url, "floor", half)]
            wait_for_streams(half.streams)
            with call(hop, job) as probe:
                lateness = pool.submit(median_lateness_ms, probe, job)
                wait_for_streams(half.streams + 1)
                loads.append(pool.submit(harness.run_against, hop.url, "floor", half))
                lateness.result()
            for load in loads:
                load.result()
        return Cost((hop.cpu_s() - before) * 1e6 / job.chunks, lateness.result())


def stalled(harness: Harness, readers: int) -> tuple[float, float]:
    """The KiB that the relay, and its sockets, hold for each reader that reads nothing."""
    with harness.server() as server, hop_to(harness, "relay", server) as hop:
        harness.run_against(hop.url, "cochat", Job(count=2000))  # This also checks the text.
        before = hop.resident_kib()
        with contextlib.ExitStack() as callers:
            for _ in range(readers):
                callers.enter_context(call(hop, Job(count=100_000_000)))
            seen: list[float] = []

            def is_idle() -> bool:
                seen.append(hop.cpu_s())
                return len(seen) > 10 and seen[-1] == seen[-10]

            wait_until(is_idle, "the relay to stop pulling")
            own = (
                link for link in links() if hop.port == link.port or server.port == link.peer_port
            )
            queued_kib = sum(link.queued for link in own) / 1024
            return (hop.resident_kib() - before) / readers, queued_kib / readers


def paced_rows(harness: Harness, job: Job, count: int) -> list[list[str]]:
    """Runs each hop once in every round, so that a noisy spell hits all alike."""
    rounds = [
        {name: paced(harness, name, job) for name in ("direct", "nginx", "relay")}
        for _ in range(count)
    ]
    figures = {
        "nginx, CPU µs a chunk": [each["nginx"].cpu_us for each in rounds],
        "relay, CPU µs a chunk": [each["relay"].cpu_us for each in rounds],
        "relay / nginx (at most 1.5)": [
            each["relay"].cpu_us / max(each["nginx"].cpu_us, 1e-3) for each in rounds
        ],
        "nginx, added ms": [each["nginx"].late_ms - each["direct"].late_ms for each in rounds],
        "relay, added ms (under 1)": [
            each["relay"].late_ms - each["direct"].late_ms for each in rounds
        ],
    }
    return [
        [f"Each {job.period_ms} ms: {name}"]
        + [number(pick(values)) for pick in (statistics.median, min, max)]
        for name, values in figures.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/relay", description=__doc__)
    add = parser.add_argument
    add("--programs", type=Path, default=RELEASE_PROGRAMS, help="has cochat and bench_* programs")
    add("--rounds", type=int, default=3, help="runs of each hop (default: 3)")
    add("--period", type=int, choices=(10, 20, 50, 100), help="ms a chunk (default: 20 and 50)")
    add("--quick", action="store_true", help="only check that the benchmark runs, on small jobs")
    options = parser.parse_args()
    harness = Harness(options.programs)
    if options.quick:
        paced_rows(harness, Job(count=200, period_ms=10, streams=20), 1)
        stalled(harness, 10)
        print("The relay passed on exactly what was sent.")
        return

    rows = []
    for period in [options.period] if options.period else [20, 50]:
        job = Job(count=4000 // period, period_ms=period, streams=1000)
        rows += paced_rows(harness, job, max(options.rounds, 1))
    resident, queued = stalled(harness, 200)
    rows.append(["A stalled reader: KiB in the relay (under 256)", number(resident), "", ""])
    rows.append(["A stalled reader: KiB queued in its two sockets", number(queued), "", ""])
    print(table(["", "Median", "Least", "Most"], rows), end="")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, FileNotFoundError) as error:
        sys.exit(f"relay bench: {error}")
