"""Two pools behind `rankcast serve` give one replica's answers, and give every block back when clients leave."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

MODEL = str(Path(__file__).parents[3] / "examples/tiny-model")
PROMPTS = [list(range(first, first + length)) for first, length in [(1, 1), (5, 40), (5, 70), (90, 17)]]


def ask(port: int, path: str, body: dict[str, object] | None = None) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    text = None if body is None else json.dumps({"model": MODEL, "temperature": 0, "ignore_eos": True, **body})
    connection.request("GET" if body is None else "POST", path, text, {"Content-Type": "application/json"})
    return connection


@contextmanager
def server(flags: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.argv[1], "serve", "--model", MODEL, "--port", str(port), "--max-model-len", "2048", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            assert any("Serving" in line for line in process.stderr)
            yield port
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


def answers(port: int) -> list[str]:
    def answer(prompt: list[int]) -> str:
        response = ask(port, "/v1/completions", {"prompt": prompt, "max_tokens": 12}).getresponse()
        return str(json.load(response)["choices"][0]["text"])

    with ThreadPoolExecutor() as threads:
        return list(threads.map(answer, PROMPTS))


def await_usage(port: int, used: list[bool]) -> None:
    """Until just those replicas have KV blocks in use. The decode replica is the first."""
    for _ in range(3000):
        page = ask(port, "/metrics").getresponse().read().decode()
        if [float(share) > 0 for share in re.findall(r"(?m)^vllm:kv_cache_usage_perc\S* (\S+)$", page)] == used:
            return
        time.sleep(0.01)
    sys.exit(f"The KV caches never came to {used}:\n{page}")


def leave_during_hand_overs(port: int) -> None:
    """One request decodes, and the prefill replica keeps the KV of others that have no room yet."""
    long_answer = {"prompt": list(range(200)), "max_tokens": 1800, "stream": True}
    clients = [ask(port, "/v1/completions", long_answer) for _ in range(8)]
    await_usage(port, [True, True])
    for client in clients:
        client.close()
    await_usage(port, [False, False])


REAL = "--backend cpu --load-format dummy --dtype float32 "
POOLS = "--prefill-tp 2 --decode-max-num-seqs 1"
with server(REAL) as whole_port:
    expected = answers(whole_port)
assert len(set(expected)) == len(PROMPTS)
with server(REAL + POOLS) as pools_port:
    leave_during_hand_overs(pools_port)
    assert answers(pools_port) == expected
with server("--backend simulated --topology 4xH100-SXM " + POOLS) as pools_port:
    leave_during_hand_overs(pools_port)
