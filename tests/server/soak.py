"""soak.py PROGRAM REQUESTS: sends each back end so many, among them clients that leave, dawdle or talk nonsense.

It fails if an accepted request is lost or a KV block is never freed. From 20,000 on, it also fails if memory grows.
"""

import asyncio
import collections
import json
import random
import socket
import sys

from running_server import SIMULATED, TINY, RunningServer, wait_for

# Caches so small that requests are preempted, and routers that must forget what they have seen.
CACHING = "--enable-prefix-caching --routing cache-aware --max-model-len 256 --num-gpu-blocks-override 48"
SERVERS = {
    "cpu": f"{TINY} --engine vllm --dp 2 {CACHING}",
    "simulated": f"{SIMULATED} --prefill-replicas 2 --decode-replicas 2 {CACHING}",
}
KINDS = {"streamed": 55, "whole": 20, "leaves": 12, "slow": 2, "malformed": 9, "not HTTP": 2}
CLIENTS = 96
MOST_GROWTH_BYTES = 4 << 20


def http_request(body):
    return b"POST /v1/completions HTTP/1.1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def spoiled(body, draw):
    place = draw.randrange(1, len(body))
    return draw.choice([body[:place], body[:place] + b"\xff" + body[place:], b"[" * 500, body[:-1] + b',"n":2}'])


async def read_slowly(reader):
    answer = b""
    while part := await reader.read(512):
        answer += part
        await asyncio.sleep(0.01)
    return answer


async def one_request(port, kind, draw):
    tokens = draw.randint(1, 24)
    prompt = [draw.randrange(4)] * 32 + [draw.randrange(300) for _ in range(draw.randint(1, 40))]
    fields = {"prompt": prompt, "max_tokens": 150 if kind == "leaves" else tokens, "stream": kind != "whole"}
    body = json.dumps({**fields, "stream_options": {"include_usage": True}}).encode()
    request = http_request(spoiled(body, draw) if kind == "malformed" else body)
    own = socket.socket()
    if kind == "slow":
        own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    own.connect(("127.0.0.1", port))
    reader, writer = await asyncio.open_connection(sock=own, limit=1024 if kind == "slow" else 1 << 16)
    try:
        if kind == "leaves":
            is_cut = draw.random() < 0.2
            writer.write(request[: draw.randrange(len(request))] if is_cut else request)
            for _ in range(0 if is_cut else draw.randint(0, 4)):
                await reader.read(1 << 16)
            return
        writer.write(b"\0" + draw.randbytes(40) + b"\r\n\r\n" if kind == "not HTTP" else request)
        answer = await asyncio.wait_for(read_slowly(reader) if kind == "slow" else reader.read(), 120)
    finally:
        writer.close()
    if kind in ("malformed", "not HTTP"):
        assert answer.startswith(b"HTTP/1.1 400 ") and b'{"error":' in answer, answer
        return
    usage = b'"prompt_tokens":%d,"completion_tokens":%d,' % (len(prompt), tokens)
    assert answer.startswith(b"HTTP/1.1 200 ") and usage in answer, answer
    assert kind == "whole" or answer.endswith(b"data: [DONE]\n\n\r\n0\r\n\r\n"), answer


async def send(port, kinds, draw):
    async def client():
        while kinds:
            await one_request(port, kinds.pop(), draw)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


def soak(program, name, requests):
    draw = random.Random(1)
    sent = collections.Counter()
    sizes = []
    with RunningServer(program, SERVERS[name]) as server:
        for _ in range(5):
            kinds = draw.choices(list(KINDS), list(KINDS.values()), k=requests // 5)
            sent.update(kinds)
            asyncio.run(send(server.port, kinds, draw))
            wait_for(server.is_idle)
            sizes.append(server.resident_bytes())
        ended = {
            reason: int(sum(server.metric("vllm:request_success_total", f'"{reason}"')))
            for reason in ("length", "abort", "error")
        }
        preemptions = int(sum(server.metric("vllm:num_preemptions_total")))
        server.process.terminate()
        status = server.ended()[0]
    print(f"{name}: sent {dict(sent)}; ended {ended}; {preemptions} preemptions")
    print("  MiB of all its processes after each fifth:", *(f"{size / 2**20:.1f}" for size in sizes))
    assert status == 0 and ended["error"] == 0 and ended["abort"] > 0
    assert ended["length"] >= sent["streamed"] + sent["whole"] + sent["slow"]
    assert requests < 20_000 or sizes[-1] - sizes[0] < MOST_GROWTH_BYTES


if __name__ == "__main__":
    for backend in sys.argv[3:] or SERVERS:
        soak(sys.argv[1], backend, int(sys.argv[2]))
