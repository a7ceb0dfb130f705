"""Starts `rankcast serve` on a free port of loopback, and talks to it."""

import contextlib
import http.client
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TINY = f"--model {ROOT}/examples/tiny-model --load-format dummy --threads 1 --max-model-len 60000"
SIMULATED = "--backend simulated --model Qwen/Qwen3-0.6B --topology 4xH100-SXM"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)
    return found


def read_proc(process, name):
    try:
        return Path(f"/proc/{process}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def is_alive(process):
    return read_proc(process, "stat").rpartition(") ")[2][:1] not in ("", "Z")


def family_of(process):
    children = [int(word) for word in read_proc(process, f"task/{process}/children").split()]
    return [process] + [later for child in children for later in family_of(child)]


def events_in(response):
    for line in response:
        if line.startswith(b"data: ") and line.strip() != b"data: [DONE]":
            yield json.loads(line[6:])


class RunningServer:
    def __init__(self, program, flags, **variables):
        self.folder = tempfile.TemporaryDirectory()
        self.errors = Path(self.folder.name, "errors")
        self.headers = {}
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen(
                [program, "serve", *shlex.split(flags), "--port", "0", "--json"],
                env={**os.environ, "VLLM_API_KEY": "", "TMPDIR": self.folder.name, **variables},
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        pattern = re.compile(r"^Serving .* at (http://127\.0\.0\.1:(\d+))$", re.MULTILINE)
        wait_for(lambda: self.process.poll() is not None or pattern.search(self.log()), 120)
        found = pattern.search(self.log())
        assert found, self.log() + self.process.communicate()[0].decode()
        self.url, self.port = found[1], int(found[2])
        self.family = family_of(self.process.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        wait_for(lambda: not any(map(is_alive, self.family)))
        with contextlib.suppress(OSError):  # the ranks' own cleaner may be at it
            self.folder.cleanup()

    def log(self):
        return self.errors.read_text()

    def ended(self):
        """Its exit status and its report."""
        output = self.process.communicate(timeout=60)[0]
        return self.process.returncode, json.loads(output)

    def rank(self, number):
        return next(one for one in self.family if f"\0OMPI_COMM_WORLD_RANK={number}\0" in read_proc(one, "environ"))

    def resident_bytes(self):
        pages = sum(int(read_proc(one, "statm").split()[1]) for one in self.family if is_alive(one))
        return pages * os.sysconf("SC_PAGE_SIZE")

    def send(self, path, body=None, **headers):
        """The connection, which may be closed before the answer is read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        text = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, text, {**self.headers, **headers})
        return connection

    def ask(self, path, body=None, **headers):
        with contextlib.closing(self.send(path, body, **headers)) as connection:
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if text.startswith("{") else text

    def complete(self, **fields):
        status, answer = self.ask("/v1/chat/completions" if "messages" in fields else "/v1/completions", fields)
        assert status == 200, answer
        return answer

    def text(self, **fields):
        return self.complete(**fields)["choices"][0]["text"]

    def stream(self, **fields):
        path = "/v1/chat/completions" if "messages" in fields else "/v1/completions"
        with contextlib.closing(self.send(path, {"stream": True, **fields})) as connection:
            yield from events_in(connection.getresponse())

    def metric(self, name, label=""):
        """Its value for each engine."""
        lines = self.ask("/metrics")[1].splitlines()
        return [float(line.split()[-1]) for line in lines if re.split("[{ ]", line)[0] == name and label in line]

    def is_idle(self):
        names = ("rankcast:open_requests", "vllm:num_requests_running", "vllm:num_requests_waiting")
        return not any(any(self.metric(name)) for name in (*names, "vllm:kv_cache_usage_perc"))
