"""What is measured, and the target for each figure."""

import json
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from hops import hop_to
from shapes import CHAT, IRREGULAR, SHAPES, TURNS

from answers import MIB
from harness import CLIENTS, PEERS, BenchError, Harness, Job, Run, measure
from report import Report, Values, relative

DECODERS = ("cochat", "by_hand", "libcurl")
# The slower clients get less work: about a second's worth, or what one core can keep up with.
BURST_CHUNKS = {"floor": 2_000_000, "libcurl": 200_000, "node": 50_000, "python": 5_000}
PACED_STREAMS = {"node": 200, "python": 40}

Jobs = dict[str, Job]  # By client.
Runs = dict[str, list[Run]]  # By client, one for each round.


@dataclass
class Bench:
    """Runs workloads on the chosen clients."""

    harness: Harness
    clients: Sequence[str]
    rounds: int | None = None  # In place of each workload's own number.
    quick: bool = False  # Shrinks every job, so that only the check of the text means anything.
    report: Report = field(default_factory=Report)
    _idle: dict[tuple[str, bool], Run] = field(default_factory=dict)

    def jobs(self, clients: Sequence[str], job: Job, **exceptions: dict[str, int]) -> Jobs:
        """`job` for those of `clients` that were chosen, with some members changed for some."""
        jobs = {}
        for client in (name for name in clients if name in self.clients):
            own = {key: sizes.get(client, getattr(job, key)) for key, sizes in exceptions.items()}
            jobs[client] = self.sized(replace(job, **own))
        return jobs

    def sized(self, job: Job) -> Job:
        if not self.quick:
            return job
        return replace(
            job,
            count=min(job.count, 10 if job.period_ms else 2_000),
            period_ms=min(job.period_ms, 5),
            streams=min(job.streams, 20),
            calls=min(job.calls, 20),
        )

    def interleave(self, rounds: int, *plans: Jobs) -> list[Runs]:
        """Runs every job once in each round, so that a noisy spell hits all clients alike."""
        results: list[Runs] = [{client: [] for client in jobs} for jobs in plans]
        for _ in range(1 if self.quick else self.rounds or rounds):
            for jobs, runs in zip(plans, results, strict=True):
                for client, job in jobs.items():
                    runs[client].append(self.harness.run(client, job))
        return results

    def idle(self, client: str, job: Job) -> Run:
        """The cost of starting the client and making one call for one chunk."""
        key = (client, job.tls)
        if key not in self._idle:
            runs = self.interleave(3, {client: Job(tls=job.tls)})[0][client]
            self._idle[key] = min(runs, key=lambda run: run.cpu_s)
        return self._idle[key]

    def chunk_us(self, jobs: Jobs, runs: Runs) -> list[Values]:
        """For each round, the CPU microseconds for each chunk, less start-up."""
        return [
            {
                client: max(run.cpu_s - self.idle(client, job).cpu_s, 1e-6) * 1e6 / job.chunks
                for (client, job), run in zip(jobs.items(), round_, strict=True)
            }
            for round_ in zip(*runs.values(), strict=True)
        ]

    def best_us(self, jobs: Jobs) -> Values:
        """The CPU microseconds for each chunk, in the best of three rounds."""
        return summarise(min, self.chunk_us(jobs, self.interleave(3, jobs)[0]))

    def extra_kib(self, jobs: Jobs, runs: Runs) -> Values:
        """How much more resident memory the jobs took at their peak than the smallest call."""
        return {
            client: min(run.peak_kib for run in runs[client]) - self.idle(client, job).peak_kib
            for client, job in jobs.items()
        }

    def stream_kib(self, jobs: Jobs, runs: Runs) -> Values:
        extra = self.extra_kib(jobs, runs)
        return {client: extra[client] / (job.streams - 1) for client, job in jobs.items()}

    def steady_count(self, what: str, job: Job, clients: Sequence[str] = DECODERS) -> Values:
        """A count for each chunk: that of an answer twice as long, less that of this one."""
        return {
            client: (
                self.harness.count(what, client, replace(short, count=2 * short.count))
                - self.harness.count(what, client, short)
            )
            / short.count
            for client, short in self.jobs(clients, job).items()
        }

    def median_ratio(self, name: str, rounds: list[Values], other: str, limit: float) -> None:
        if rounds and other in rounds[0]:
            ratios = [relative(values, other) for values in rounds]
            self.report.ratio(name, summarise(statistics.median, ratios), other, limit)


def summarise(pick: Callable[[list[float]], float], rounds: list[Values]) -> Values:
    return {name: pick([values[name] for values in rounds]) for name in rounds[0]} if rounds else {}


def burst(bench: Bench) -> None:
    """one stream at full speed"""
    costs = bench.best_us(bench.jobs(CLIENTS, Job(count=500_000), count=BURST_CHUNKS))
    bench.report.figures["One stream at full speed, µs a chunk"] = costs
    bench.report.panels["One stream at full speed: chunks for each CPU second"] = costs
    bench.report.ratio("One stream, CPU", costs, "by_hand", 0.4)


def paced(bench: Bench) -> None:
    """1,000 streams with a chunk each 20 ms: CPU and memory"""
    jobs = bench.jobs(CLIENTS, Job(count=200, period_ms=20, streams=1_000), streams=PACED_STREAMS)
    (runs,) = bench.interleave(5, jobs)
    rounds = bench.chunk_us(jobs, runs)
    costs, memory = summarise(statistics.median, rounds), bench.stream_kib(jobs, runs)
    bench.report.figures["1,000 paced streams, µs a chunk"] = costs
    bench.report.figures["1,000 paced streams, KiB a stream"] = memory
    bench.report.panels["Many streams, a chunk each 20 ms: chunks for each CPU second"] = costs
    bench.median_ratio("1,000 paced streams, CPU", rounds, "floor", 1.3)
    bench.median_ratio("1,000 paced streams, CPU", rounds, "by_hand", 0.9)
    bench.report.limit("1,000 paced streams, KiB a stream", memory, 16)


def instructions(bench: Bench) -> None:
    """user-space instructions for each chunk, by cachegrind"""
    counts = bench.steady_count("instructions", Job(count=10_000))
    bench.report.figures["One stream, instructions a chunk"] = counts
    bench.report.ratio("One stream, instructions", counts, "by_hand", 0.2)


def allocations(bench: Bench) -> None:
    """heap allocations for each chunk, by DHAT"""
    for name, job in {
        "One stream, allocations a chunk": Job(count=5_000),
        "One paced stream, allocations a chunk": Job(count=500, period_ms=2),
    }.items():
        counts = bench.report.figures[name] = bench.steady_count("allocations", job)
        bench.report.limit(name, counts, 0.01)  # Not 0: the concatenated text grows.


def shapes(bench: Bench) -> None:
    """CPU for each chunk of four common shapes, and of the two that suit cochat least"""
    for shape in ("reasoning", "tool", "vllm", "llama", "timings", "irregular"):
        sizes = BURST_CHUNKS | ({"cochat": 100_000} if shape == "irregular" else {})
        costs = bench.best_us(bench.jobs(CLIENTS, Job(shape, 500_000), count=sizes))
        bench.report.figures[f"{SHAPES[shape].label}, µs a chunk"] = costs


def shape_instructions(bench: Bench) -> None:
    """instructions for each event of every shape, in one long answer and in short ones"""
    for name, shape in (CHAT | TURNS | IRREGULAR).items():
        starts = bench.jobs(("cochat", "by_hand"), Job(name))
        if bench.quick:
            bench.interleave(1, bench.jobs(list(starts), Job(name, count=50, calls=3)))
            continue
        start = {
            each: bench.harness.count("instructions", each, job) for each, job in starts.items()
        }
        plans = {"a long answer": (Job(name, count=4_000), 0.35)}
        if not name.startswith(("responses", "messages")):
            plans["answers of 175 tokens"] = (Job(name, count=175, calls=20), 0.45)
        for length, (job, limit) in plans.items():
            counts = {
                client: (bench.harness.count("instructions", client, job) - first) / job.chunks
                for client, first in start.items()
            }
            bench.report.figures[f"{shape.label}, {length}, instructions"] = counts
            most = 1 if name in IRREGULAR else limit
            bench.report.ratio(f"{shape.label}, {length}", counts, "by_hand", most)


def accumulator(bench: Bench) -> None:
    """instructions that an Accumulator adds to each event"""
    for name in ("openai", "azure", "mirrored"):
        plain, merged = (
            bench.steady_count("instructions", Job(name, 2_000, flags=flags), ("cochat",))
            for flags in ((), ("--accumulate",))
        )
        added = {client: merged[client] - plain[client] for client in plain}
        label = f"{CHAT[name].label}, instructions of an Accumulator"
        bench.report.figures[label] = added
        bench.report.limit(label, added, 500 if name == "mirrored" else 400)


def encoding(bench: Bench) -> None:
    """instructions to encode a conversation of 400 KB, against Boost.JSON's serialize"""

    def count(way: str, times: int) -> int:
        command = [str(bench.harness.programs / "bench_encode"), way, str(times)]
        return bench.harness.count_in("instructions", lambda tool: measure(tool + command)[2])

    ways = {"cochat": "cochat", "by_hand": "serialize"}
    millions = {client: (count(way, 5) - count(way, 1)) / 4e6 for client, way in ways.items()}
    bench.report.figures["Encoding 400 KB, million instructions"] = millions
    bench.report.ratio("Encoding 400 KB", millions, "by_hand", 0.8)


def http2(bench: Bench) -> None:
    """1,000 streams through nginx, a chunk each 50 ms: HTTP/2 against HTTP/1.1 with TLS"""
    job = bench.sized(Job(count=85, period_ms=50, streams=1_000, tls=True))
    brief = replace(job, count=job.count // 4)
    ways = {
        "HTTP/2": ("cochat", ()),
        "HTTP/1.1": ("cochat", ("--http1",)),
        "libcurl": ("libcurl", ("--multiplex",)),
    }
    ways = {name: way for name, way in ways.items() if way[0] in bench.clients}

    def through_nginx(client: str, job: Job) -> tuple[Run, int]:
        with bench.harness.server() as server, hop_to(bench.harness, "nginx", server, True) as hop:
            return bench.harness.run_against(hop.url, client, job), hop.connections()

    rounds: dict[str, list[Values]] = {}
    for number in range(1 if bench.quick else bench.rounds or 5):
        for name, (client, flags) in ways.items():
            run, connections = through_nginx(client, replace(job, flags=flags))
            short, _ = through_nginx(client, replace(brief, flags=flags))
            idle = bench.idle(client, job)
            for figure, value in {
                "µs a chunk, steady": (run.cpu_s - short.cpu_s) * 1e6 / (job.chunks - brief.chunks),
                "µs a chunk, with connecting": (run.cpu_s - idle.cpu_s) * 1e6 / job.chunks,
                "KiB a stream": (run.peak_kib - idle.peak_kib) / job.streams,
                "connections": connections,
            }.items():
                values = rounds.setdefault(figure, [])
                values += [{}] * (len(values) == number)
                values[number][name] = value

    for figure, values in rounds.items():
        median = summarise(statistics.median, values)
        for version, names in {"HTTP/2": ("HTTP/2", "libcurl"), "HTTP/1.1": ("HTTP/1.1",)}.items():
            row = {ways[name][0]: median[name] for name in names if name in median}
            bench.report.figures[f"{version} through nginx, {figure}"] = row
    for figure, other, limit in (
        ("µs a chunk, steady", "HTTP/1.1", 1),
        ("µs a chunk, with connecting", "HTTP/1.1", 0.7),
        ("µs a chunk, steady", "libcurl", 0.5),
    ):
        if {"HTTP/2", other} <= ways.keys():
            ratio = statistics.median(
                each["HTTP/2"] / max(each[other], 1e-3) for each in rounds[figure]
            )
            bench.report.limit(f"HTTP/2, {figure} / {other}", {"cochat": ratio}, limit)
    for figure, limit in (("KiB a stream", 16), ("connections", 10)):
        name = f"HTTP/2 through nginx, {figure}"
        bench.report.limit(name, bench.report.figures.get(name, {}), limit)


def tls(bench: Bench) -> None:
    """one stream and 1,000 paced streams over TLS, handshakes included"""
    clients = ("cochat", "libcurl")
    costs = bench.best_us(bench.jobs(clients, Job(count=200_000, tls=True)))
    bench.report.figures["TLS, one stream, µs a chunk"] = costs
    bench.report.ratio("TLS, one stream, CPU", costs, "libcurl", 1)
    jobs = bench.jobs(clients, Job(count=200, period_ms=20, streams=1_000, tls=True))
    (runs,) = bench.interleave(5, jobs)
    rounds, memory = bench.chunk_us(jobs, runs), bench.stream_kib(jobs, runs)
    costs = summarise(statistics.median, rounds)
    bench.report.figures["TLS, 1,000 paced streams, µs a chunk"] = costs
    bench.report.figures["TLS, 1,000 paced streams, KiB a stream"] = memory
    bench.median_ratio("TLS, 1,000 paced streams, CPU", rounds, "libcurl", 1)
    bench.report.limit("TLS, 1,000 paced streams, KiB a stream", memory, 32)


def scale(bench: Bench) -> None:
    """from 1,000 to 10,000 streams, at 50,000 chunks a second in all"""
    plans = [
        bench.jobs(("floor", "cochat"), Job(count=40, period_ms=streams // 50, streams=streams))
        for streams in (1_000, 10_000)
    ]
    few, many = map(bench.chunk_us, plans, bench.interleave(5, *plans))
    growth = [{name: b[name] / a[name] for name in a} for a, b in zip(few, many, strict=True)]
    for name, rounds in {
        "1,000 streams of 40 chunks, µs a chunk": few,
        "10,000 streams of 40 chunks, µs a chunk": many,
    }.items():
        bench.report.figures[name] = summarise(statistics.median, rounds)
    bench.median_ratio("1,000 to 10,000 streams, growth of CPU", growth, "floor", 1)


def calls(bench: Bench) -> None:
    """calls for five chunks, in a row on one connection"""
    jobs = bench.jobs(("floor", *DECODERS), Job(count=5, calls=10_000))
    costs = {
        client: cost * jobs[client].chunks / jobs[client].calls
        for client, cost in bench.best_us(jobs).items()
    }
    bench.report.figures["A short call on a kept connection, µs"] = costs
    bench.report.ratio("A short call, CPU", costs, "by_hand", 1)


def image(bench: Bench) -> None:
    """copies of a 10 MiB image in a request, besides the caller's own"""
    size = 10 * MIB
    jobs = bench.jobs(DECODERS, Job(image_bytes=size))
    extra = bench.extra_kib(jobs, bench.interleave(1, jobs)[0])
    held = {client: max(0, kib * 1024 / size - 1) for client, kib in extra.items()}
    made = {
        client: bench.harness.count("copied", client, job) / size for client, job in jobs.items()
    }
    for name, copies in {"held at once": held, "made by memcpy": made}.items():
        copies = {client: round(count, 1) for client, count in copies.items()}
        bench.report.figures[f"A 10 MiB image, copies {name}"] = copies
        bench.report.limit(f"A 10 MiB image, copies {name}", copies, 1)


def size(bench: Bench) -> None:
    """a 30 MiB event and five million events, against a tenth of each"""
    # Time in proportion to size gives 1, and quadratic time 10. Caches explain up to 2.
    small, large = (bench.best_us(bench.jobs(DECODERS, Job(shape))) for shape in ("mib3", "mib30"))
    to_ms = Job().chunks / 1000
    bench.report.figures["A 3 MiB event, ms"] = {name: us * to_ms for name, us in small.items()}
    bench.report.figures["A 30 MiB event, ms"] = {name: us * to_ms for name, us in large.items()}
    bench.report.ratio("A 3 MiB event, CPU", small, "by_hand", 0.8)
    growth = {name: large[name] / small[name] / 10 for name in small}
    bench.report.limit("3 to 30 MiB in an event, growth of CPU a byte", growth, 2)

    plans = [bench.jobs(("cochat",), Job(count=count)) for count in (500_000, 5_000_000)]
    results = bench.interleave(3, *plans)
    short, long = (summarise(min, rounds) for rounds in map(bench.chunk_us, plans, results))
    short_kib, long_kib = map(bench.extra_kib, plans, results)
    bench.report.figures["Five million events, µs a chunk"] = long
    growth = {name: long[name] / short[name] for name in short}
    bench.report.limit("0.5 to 5 million events, growth of CPU a chunk", growth, 1.25)
    more_mib = {name: max(0, long_kib[name] - short_kib[name]) / 1024 for name in short}
    bench.report.limit("0.5 to 5 million events, more MiB", more_mib, 1)


def agent(bench: Bench) -> None:
    """a tool loop of 20,000 rounds with compaction: CPU for a round, early and late"""
    if "cochat" not in bench.clients:
        return
    rounds = 200 if bench.quick else 20_000
    for name, in_a_loop in (("One loop", rounds), ("A new loop for each round", 1)):
        command = [str(bench.harness.programs / "bench_agent"), str(rounds), str(in_a_loop)]
        runs = [measure(command)[1].split() for _ in range(1 if bench.quick else bench.rounds or 5)]
        early, late = (min(float(run[when]) for run in runs) for when in (0, 1))
        bench.report.figures[f"{name}, µs a round, early"] = {"cochat": early}
        bench.report.figures[f"{name}, µs a round, late"] = {"cochat": late}
        if in_a_loop > 1:  # The start of a loop reads the role of every message.
            bench.report.limit(f"{name}, growth of CPU a round", {"cochat": late / early}, 1.25)


def mcp(bench: Bench) -> None:
    """tool calls to MCP's official servers over stdio, against the official Node client"""
    node = PEERS / "mcp/bin/node"
    if not node.exists():
        return
    clients = {
        "cochat": [bench.harness.programs / "bench_mcp"],
        "node": [node, PEERS / "mcp/mcp_sdk.mjs"],
    }
    folder = bench.harness.folder
    line = '\tif (name == "café") return "日本語 \\ text";  // One line of a program\n'
    text = line * (MIB // len(line.encode()))
    (folder / "large.txt").write_text(text, encoding="utf-8")
    echo = ("everything", "echo", {"message": "Hello"}, "Echo: Hello")
    read = ("filesystem", "read_text_file", {"path": str(folder / "large.txt")}, text)
    for name, (server, tool, arguments, result), calls, at_once in (
        ("A short MCP call", echo, 20_000, 1),
        ("A short MCP call, 16 at once", echo, 20_000, 16),
        ("An MCP call for a file of 1 MiB", read, 100, 1),
    ):
        script = PEERS / f"mcp/node_modules/@modelcontextprotocol/server-{server}/dist/index.js"
        count = at_once * 2 if bench.quick else calls
        job = [tool, json.dumps(arguments), str(count), str(at_once)]
        rounds: list[Values] = [{} for _ in range(1 if bench.quick else bench.rounds or 5)]
        for values in rounds:
            for client in (each for each in clients if each in bench.clients):
                start = [node, script, "stdio" if server == "everything" else folder]
                cpu_us, size = measure([*clients[client], *job, *start])[1].split()
                if int(size) != len(result.encode()):
                    raise BenchError(f"{client} read {size} bytes for {name}")
                values[client] = float(cpu_us)
        bench.report.figures[f"{name}, µs"] = summarise(statistics.median, rounds)
        bench.median_ratio(f"{name}, CPU", rounds, "node", 0.333)


WORKLOADS = {
    workload.__name__: workload
    for workload in (
        burst,
        paced,
        instructions,
        allocations,
        shapes,
        shape_instructions,
        accumulator,
        encoding,
        tls,
        http2,
        scale,
        calls,
        image,
        size,
        agent,
        mcp,
    )
}
