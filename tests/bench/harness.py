"""Starts the server and a client, checks what the client read, and measures what it cost."""

import contextlib
import functools
import os
import re
import resource
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from shapes import SHAPES

HERE = Path(__file__).resolve().parent
RELEASE_PROGRAMS = HERE.parents[1] / "build/release/bin"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS = Path(os.environ.get("COCHAT_PEERS") or CACHE / "cochat-peers")
CLIENTS = ("floor", "cochat", "by_hand", "libcurl", "node", "python")
RUN_LIMIT_S = 300


class BenchError(Exception):
    """A program is missing or failed, or a client read something other than what was sent."""


@dataclass(frozen=True)
class Job:
    """`streams` at once, each making `calls` in a row for `count` chunks of text."""

    shape: str = "openai"
    count: int = 1
    period_ms: int = 0  # Between chunks; 0 is as fast as the client reads.
    streams: int = 1
    calls: int = 1
    image_bytes: int = 0
    tls: bool = False
    flags: tuple[str, ...] = ()  # For the client.

    @property
    def model(self) -> str:
        """The model name that makes the server send this answer."""
        return f"{self.shape}-{self.count}-{self.period_ms}"

    @property
    def chunks(self) -> int:
        """All events: an answer of chat completions also has a role, a finish and usage."""
        return (self.count + 3) * self.streams * self.calls


@dataclass(frozen=True)
class Run:
    """What one run of a client cost."""

    cpu_s: float  # User and system time.
    peak_kib: int
    stderr: str


@dataclass
class Server:
    """A running server."""

    port: int
    url: str
    connections: int = 0  # Known once it has stopped.


def clean_environment() -> dict[str, str]:
    """This environment, less all that could steer a client away from the URL that it is given."""
    steering = re.compile(
        r"(AZURE|OPENAI|ANTHROPIC|GEMINI|GOOGLE|AWS)_.*|.*_proxy"
        r"|COCHAT_(API|CLOUD|EXTRA_BODY|RELAY_KEY)",
        re.I,
    )
    kept = {name: value for name, value in os.environ.items() if not steering.fullmatch(name)}
    # With no configuration, OpenSSL's key exchange is X25519 on every machine.
    return kept | {"NODE_PATH": str(PEERS / "node_modules"), "OPENSSL_CONF": os.devnull}


def measure(command: Sequence[str | Path]) -> tuple[float, str, str]:
    """Runs a program to its end, and gives its CPU seconds, its output and its messages."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = subprocess.Popen(command, stdout=out, stderr=err, env=clean_environment())
        watchdog = threading.Timer(RUN_LIMIT_S, child.kill)
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(child.pid, 0)
        watchdog.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode != 0:
            line = " ".join(map(str, command))
            raise BenchError(f"{line} ended with {child.returncode}:\n{err.read()[-2000:]}")
        return usage.ru_utime + usage.ru_stime, out.read(), err.read()


class Harness:
    """Runs the programs of one build."""

    def __init__(self, programs: Path = RELEASE_PROGRAMS) -> None:
        self.programs = programs
        self._scratch = tempfile.TemporaryDirectory(prefix="cochat-bench-")
        self.folder = Path(self._scratch.name)
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536), hard))

    def command(self, client: str) -> list[str | Path]:
        """How to start one of `CLIENTS`."""
        if client == "node":
            return ["node", HERE / "clients/node_sdk.mjs"]
        if client == "python":
            return [PEERS / "bin/python", HERE / "clients/python_sdk.py"]
        return [self.programs / f"bench_{client}"]

    def has(self, client: str) -> bool:
        """Whether the client is built or installed."""
        if client == "node" and not (PEERS / "node_modules/openai").exists():
            return False
        return shutil.which(self.command(client)[0]) is not None

    @functools.cached_property
    def certificate(self) -> Path:
        """A self-signed certificate for 127.0.0.1. Its key is beside it."""
        path = self.folder / "server.pem"
        flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        names = "-subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
        files: list[str | Path] = ["-out", path, "-keyout", path.with_suffix(".key")]
        measure(["openssl", *flags.split(), *names.split(), *files])
        return path

    @contextlib.contextmanager
    def server(self, shapes: Sequence[str] = ("openai",), tls: bool = False) -> Iterator[Server]:
        """A new server, which answers to the `model` of any job with one of these shapes."""
        for name in shapes:
            if not (self.folder / name).exists():
                (self.folder / name).write_bytes(SHAPES[name].file())
        command = [self.programs / "bench_server", self.folder]
        if not command[0].exists():
            raise BenchError(f"{command[0]} is missing: tests/bench/run builds it")
        if tls:
            command += [self.certificate, self.certificate.with_suffix(".key")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout
            port = int(process.stdout.readline())
            server = Server(port, f"{'https' if tls else 'http'}://127.0.0.1:{port}/v1")
            yield server
            server.connections = int(process.communicate()[0])

    def run(self, client: str, job: Job, wrapper: Sequence[str] = ()) -> Run:
        """Runs the job against a server of its own, so that no run inherits closing sockets."""
        with self.server([job.shape], job.tls) as server:
            run = self.run_against(server.url, client, job, wrapper)
        if server.connections > job.streams:
            raise BenchError(f"{client} made {server.connections} connections for {job}")
        return run

    def run_against(self, url: str, client: str, job: Job, wrapper: Sequence[str] = ()) -> Run:
        """Runs the job against `url`, under `wrapper` if given, and checks the text."""
        arguments = [url, job.model, job.streams, job.calls, job.image_bytes]
        if job.tls:
            arguments.append(self.certificate)
        command = [*wrapper, *self.command(client), *map(str, arguments), *job.flags]
        cpu_s, out, err = measure(command)
        reported = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", out)}
        peak_kib = reported.pop("peak_kib")
        expected = SHAPES[job.shape].totals(job.count, job.streams * job.calls)
        if client != "floor" and reported != expected:
            raise BenchError(f"{client} read {reported}, but {expected} was sent for {job}")
        return Run(cpu_s, peak_kib, err)

    def count(self, what: str, client: str, job: Job) -> int:
        """Counts "instructions", "allocations" or "copied" bytes in user space, with Valgrind."""
        return self.count_in(what, lambda wrapper: self.run(client, job, wrapper).stderr)

    def count_in(self, what: str, run: Callable[[list[str]], str]) -> int:
        """The same for what `run` starts under a wrapper. It gives the messages."""
        tool, flags, pattern = {
            "instructions": ("cachegrind", "--cache-sim=no", r"I +refs: +([\d,]+)"),
            "allocations": ("dhat", "--mode=heap", r"Total: +[\d,]+ bytes in ([\d,]+)"),
            "copied": ("dhat", "--mode=copy", r"Total: +([\d,]+) bytes"),
        }[what]
        wrapper = ["valgrind", f"--tool={tool}", flags, f"--{tool}-out-file={self.folder}/profile"]
        found = re.search(pattern, run(wrapper))
        if not found:
            raise BenchError(f"{tool} gave no total")
        return int(found[1].replace(",", ""))
