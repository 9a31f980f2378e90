"""Measures `cochat relay` beside nginx with buffering off. docs/relay.md gives the method."""

import argparse
import re
import socket
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bounds import bound_rows
from hops import hop_to, wait_until
from long_requests import SHAPE_OF, WRITERS, request_rows

from harness import RELEASE_PROGRAMS, BenchError, Harness, Job
from report import number, table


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
            with hop.call(job) as probe:
                lateness = pool.submit(median_lateness_ms, probe, job)
                wait_for_streams(half.streams + 1)
                loads.append(pool.submit(harness.run_against, hop.url, "floor", half))
                lateness.result()
            for load in loads:
                load.result()
        return Cost((hop.cpu_s() - before) * 1e6 / job.chunks, lateness.result())


def pair_cpu_us(harness: Harness, name: str, caller: str, upstream: str, job: Job) -> float:
    """A hop's CPU for each chunk, between callers and a server of these dialects."""
    job = replace(job, shape=SHAPE_OF[upstream], flags=(f"--api={caller}",))
    api = ["--api", upstream]
    with harness.server([job.shape]) as server, hop_to(harness, name, server, flags=api) as hop:
        # A call first, whose text is checked, since the floor takes an error frame for an answer.
        harness.run_against(hop.url, "cochat", replace(job, streams=1, period_ms=0))
        before = hop.cpu_s()
        harness.run_against(hop.url, "floor", job)
        return (hop.cpu_s() - before) * 1e6 / job.chunks


def pair_rows(harness: Harness, job: Job, count: int) -> list[list[str]]:
    """Each pair of dialects, beside nginx as it passes the same server's events on unchanged."""
    rows = []
    for upstream in WRITERS:
        nginx: list[float] = []
        relay: dict[str, list[float]] = {caller: [] for caller in WRITERS}
        for _ in range(count):
            nginx.append(pair_cpu_us(harness, "nginx", upstream, upstream, job))
            for caller, costs in relay.items():
                costs.append(pair_cpu_us(harness, "relay", caller, upstream, job))
        for caller, costs in relay.items():
            ratios = [cost / max(base, 1e-3) for cost, base in zip(costs, nginx, strict=True)]
            rows.append(
                [f"{caller} from {upstream}"]
                + [number(statistics.median(values)) for values in (costs, nginx)]
                + [f"{pick(ratios):.2f}" for pick in (statistics.median, min, max)]
            )
    return rows


def stalled(harness: Harness, readers: int) -> tuple[float, float]:
    """The KiB that the relay, and its sockets, hold for each reader that reads nothing."""
    with harness.server() as server, hop_to(harness, "relay", server) as hop:
        harness.run_against(hop.url, "cochat", Job(count=2000))  # This also checks the text.
        before = hop.resident_kib()
        with hop.stalled_by(readers):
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
        "relay / nginx (at most 1.2)": [
            each["relay"].cpu_us / max(each["nginx"].cpu_us, 1e-3) for each in rounds
        ],
        "nginx, added ms": [each["nginx"].late_ms - each["direct"].late_ms for each in rounds],
        "relay, added ms (at most twice that)": [
            each["relay"].late_ms - each["direct"].late_ms for each in rounds
        ],
    }
    return [
        [f"Each {job.period_ms} ms: {name}"]
        + [number(pick(values)) for pick in (statistics.median, min, max)]
        for name, values in figures.items()
    ]


def thousand_streams(period_ms: int) -> Job:
    return Job(count=4000 // period_ms, period_ms=period_ms, streams=1000)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/relay", description=__doc__)
    add = parser.add_argument
    add("--programs", type=Path, default=RELEASE_PROGRAMS, help="has cochat and bench_* programs")
    add("--rounds", type=int, default=3, help="runs of each hop (default: 3)")
    add(
        "--period", type=int, choices=(10, 20, 50, 100), help="ms a chunk (default: 50, and 20 too)"
    )
    add("--only", choices=("chat", "pairs", "bounds", "requests"), help="one of the four tables")
    add("--quick", action="store_true", help="check the bounds, and run the rest on small jobs")
    options = parser.parse_args()
    harness = Harness(options.programs)
    if options.only in (None, "bounds"):
        print(table(["Load", "Measured", "Bound"], bound_rows(harness)), flush=True)
    if options.only in (None, "requests"):
        head = ["Instructions / Boost.JSON's", "KiB", "Within a dialect", "Across dialects"]
        print(table(head, request_rows(harness, options.quick)), flush=True)
    if options.quick:
        paced_rows(harness, Job(count=200, period_ms=10, streams=20), 1)
        stalled(harness, 10)
        pair_rows(harness, Job(count=10, period_ms=10, streams=20), 1)
        print("The relay passed on exactly what was sent.")
        return

    rounds = max(options.rounds, 1)
    if options.only in (None, "chat"):
        rows = []
        for period in [options.period] if options.period else [20, 50]:
            rows += paced_rows(harness, thousand_streams(period), rounds)
        resident, queued = stalled(harness, 200)
        rows.append(["A stalled reader: KiB in the relay (under 256)", number(resident), "", ""])
        rows.append(["A stalled reader: KiB queued in its two sockets", number(queued), "", ""])
        print(table(["Chat from chat", "Median", "Least", "Most"], rows), flush=True)
    if options.only in (None, "pairs"):
        job = thousand_streams(options.period or 50)
        head = [f"Each {job.period_ms} ms", "Relay, µs", "nginx, µs", "Ratio (at most 1.2)"]
        print(table([*head, "Least", "Most"], pair_rows(harness, job, rounds)), end="")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, FileNotFoundError) as error:
        sys.exit(f"relay bench: {error}")
