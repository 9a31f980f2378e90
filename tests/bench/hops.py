"""Puts nginx or the relay between the clients and the benchmark's server."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import BenchError, Harness, Job, Server, clean_environment

GREETING = [{"role": "user", "content": "hi"}]
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{ worker_connections 8192; }}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  log_format number $connection;
  server {{
    listen 127.0.0.1:{port} backlog=4096 {listen};
    location / {{
      proxy_pass http://127.0.0.1:{upstream}; proxy_http_version 1.1; proxy_buffering off;
    }}
  }}
}}
"""
NGINX_TLS = """ssl http2; ssl_protocols TLSv1.3; ssl_ecdh_curve X25519;
    ssl_certificate {certificate}; ssl_certificate_key {key}; access_log {log} number"""


@dataclass(frozen=True)
class Hop:
    """What callers connect to. Without a process, it is the server itself."""

    port: int
    pid: int | None = None
    log: Path | None = None  # With TLS, the number of each call's connection.

    @property
    def url(self) -> str:
        return f"{'https' if self.log else 'http'}://127.0.0.1:{self.port}/v1"

    def connections(self) -> int:
        return len(set(self.log.read_text().split())) if self.log else 0

    def cpu_s(self) -> float:
        if self.pid is None:
            return 0
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_kib(self, figure: str = "VmRSS") -> int:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{figure}:")[1].split()[0])

    def call(self, job: Job) -> socket.socket:
        """Sends the job's request, and reads nothing."""
        body = json.dumps({"model": job.model, "messages": GREETING, "stream": True})
        head = "POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: "
        caller = socket.create_connection(("127.0.0.1", self.port))
        caller.sendall(f"{head}{len(body)}\r\n\r\n{body}".encode())
        return caller

    @contextlib.contextmanager
    def stalled_by(self, readers: int) -> Iterator[None]:
        """Begins once so many callers of endless answers, who read nothing, hold all they can."""
        with contextlib.ExitStack() as callers:
            for _ in range(readers):
                callers.enter_context(self.call(Job(count=100_000_000)))
            seen: list[float] = []

            def is_idle() -> bool:
                seen.append(self.cpu_s())
                return len(seen) > 10 and seen[-1] == seen[-10]

            wait_until(is_idle, "the relay to stop pulling")
            yield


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
def hop_to(
    harness: Harness,
    name: str,
    server: Server,
    tls: bool = False,
    flags: Sequence[str] = (),
    wrapper: Sequence[str] = (),
) -> Iterator[Hop]:
    """Puts "relay" or "nginx", with one thread, in front of the server, or for "direct" nothing.

    With `tls`, nginx also offers HTTP/2. The relay gets `flags`, and runs under `wrapper`.
    """
    if name == "direct":
        yield Hop(server.port)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command: list[str | Path]
    log = harness.folder / f"connections{port}" if tls else None
    if name == "relay":
        addresses = ["--base-url", server.url, "--listen", f"127.0.0.1:{port}"]
        command = [*wrapper, harness.programs / "cochat", "relay", *addresses, *flags]
    else:
        listen = ""
        if tls:
            key = harness.certificate.with_suffix(".key")
            listen = NGINX_TLS.format(certificate=harness.certificate, key=key, log=log)
        config = harness.folder / "nginx.conf"
        config.write_text(NGINX_CONFIG.format(port=port, upstream=server.port, listen=listen))
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [nginx, "-e", "stderr", "-p", harness.folder, "-c", config]
    with (
        (harness.folder / f"{name}.log").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=clean_environment()) as process,
    ):
        try:
            wait_until(lambda: accepts(port), f"{name} to listen")
            yield Hop(port, process.pid, log)
        finally:
            process.send_signal(signal.SIGTERM if wrapper else signal.SIGKILL)
