#!/usr/bin/env python3
"""Measures `rankcast serve`, and `validate --endpoint` and `calibrate --endpoint` against it.

pace: `vllm bench serve` and `validate --endpoint` on a simulated server, beside `simulate`.
limit: how many tokens a second a simulated server streams on time.
overhead: the CPU engine over HTTP, beside `run`.
planted, cpu-profile: how well a profile from `calibrate --endpoint` predicts other loads.
"""

import argparse
import contextlib
import json
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "server"))
from running_server import RunningServer  # type: ignore[import-not-found]  # noqa: E402

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "--launch 'vllm serve Qwen/Qwen3-32B -tp 2' --topology 2xH100-SXM"
PACED = [
    LARGE,
    "--model Qwen/Qwen3-30B-A3B --topology 1xH200-SXM --engine sglang",
    "--model deepseek-ai/DeepSeek-R1 --topology 72xGB200 --dp 72 --enable-expert-parallel "
    "--expert-exchange all-to-all",
]
FIGURES = ("output_throughput", "mean_tpot_ms", "mean_ttft_ms")
PLANTED = "version: 1\ngpu: H100-SXM\nengine: vllm\ncosts: {host-step-us: 9000, gpu-time-ratio: 1.35}\n"


def output_of(program: str, arguments: str) -> str:
    return subprocess.run([program, *shlex.split(arguments)], check=True, capture_output=True, text=True).stdout


def result_of(program: str, arguments: str) -> dict[str, Any]:
    return dict(json.loads(output_of(program, f"{arguments} --json")))


def load_flags(connections: int, requests: int, tokens_in: int, tokens_out: int) -> str:
    lengths = f"--input-len {tokens_in} --output-len {tokens_out}"
    return f"--max-concurrency {connections} --num-prompts {requests} {lengths}"


def validated(program: str, url: str, flags: str) -> dict[str, dict[str, float]]:
    return {row["metric"]: row for row in result_of(program, f"validate --endpoint {url} {flags}")["rows"]}


def measured_by_vllm(vllm: str, url: str, load: str) -> dict[str, float]:
    flags = load.replace("--input", "--random-input").replace("--output", "--random-output")
    with tempfile.NamedTemporaryFile() as saved:
        saving = f"--save-result --result-filename {saved.name}"
        output_of(vllm, f"bench serve --base-url {url} --tokenizer {SMALL} --ignore-eos {flags} {saving}")
        result: dict[str, float] = json.loads(Path(saved.name).read_text())
    if result["failed"] > 0:
        raise SystemExit(f"vllm bench serve had {result['failed']} failures")
    return result


def pace(options: argparse.Namespace) -> None:
    print("concurrency, figure: simulate, vllm bench serve, validate --endpoint; vLLM / simulate, validate / vLLM")
    for flags in options.deployment or PACED:
        print(flags)
        with RunningServer(options.rankcast, f"--backend simulated {flags} --tokenizer {SMALL}") as server:
            for connections, requests in ((1, 6), (128, 512)):
                load = load_flags(connections, requests, 1024, 128)
                predicted = result_of(options.rankcast, f"simulate {flags} {load}")
                theirs = measured_by_vllm(options.vllm, server.url, load)
                ours = validated(options.rankcast, server.url, f"{flags} {load}")
                for name in FIGURES:
                    own = ours[name]["measured"]
                    print(
                        f"{connections:>4}, {name}: {predicted[name]:.2f}, {theirs[name]:.2f}, {own:.2f}; "
                        f"{theirs[name] / predicted[name]:.3f}, {own / theirs[name]:.3f}"
                    )


def chunks_waiting(client: socket.socket) -> int:
    with contextlib.suppress(BlockingIOError):
        return client.recv(1 << 20, socket.MSG_DONTWAIT).count(b"data: ")
    return 0


def limit(options: argparse.Namespace) -> None:
    body = b'{"prompt": [1], "max_tokens": 30000, "stream": true}'
    request = b"POST /v1/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    flags = "--backend simulated --model Qwen/Qwen3-8B --topology 8xH100-SXM --dp 8"
    for connections in (256, 512, 768, 1024, 1536, 2048, 3072):
        with RunningServer(options.rankcast, flags) as server, contextlib.ExitStack() as stack:
            clients = [stack.enter_context(socket.socket()) for _ in range(connections)]
            for client in clients:
                client.connect(("127.0.0.1", server.port))
                client.sendall(request)
            counts = []
            for _ in range(8):
                time.sleep(0.5)
                chunks = sum(map(chunks_waiting, clients))
                tokens = sum(server.metric("vllm:generation_tokens_total"))
                counts.append((time.monotonic(), tokens, server.metric("rankcast:late_tokens_total")[0], chunks))
            seconds, tokens, late = (counts[-1][index] - counts[1][index] for index in range(3))
            chunks = sum(count[3] for count in counts[2:])
            print(
                f"{connections:>5} streams: {tokens / seconds:,.0f} tokens/s in {chunks / seconds:,.0f} chunks, "
                f"{late / tokens:.1%} late; it {'says' if 'behind' in server.log() else 'does not say'} so"
            )


def overhead(options: argparse.Namespace) -> None:
    def alone(flags: str, load: str, temperature: int) -> float:
        arguments = f"run {flags} {load} --temperature {temperature}"
        return float(result_of(options.rankcast, arguments)["output_throughput"])

    def served(flags: str, load: str) -> float:
        with RunningServer(options.rankcast, flags) as server:
            rows = validated(options.rankcast, server.url, f"{flags} --topology 2xCPU {load}")
        return rows["output_throughput"]["measured"]

    mixed = "--max-concurrency 16 --num-prompts 32 --input-len 16:64 --output-len"
    short, long = f"{mixed} 8:48", f"{mixed} 64:192"
    for layout, load in (
        ("--pp 1", load_flags(1, 2, 64, 64)),
        ("--pp 1", short),
        ("--pp 2", short),
        ("--pp 2", long),
    ):
        flags = f"--model {SMALL} {layout}"
        ratios: dict[int, list[float]] = {1: [], 0: []}  # the server's default temperature, and run's
        for index in range(options.rounds):
            before, after = (0, 1) if index % 2 else (1, 0)
            speeds = {before: alone(flags, load, before)}
            over_http = served(flags, load)
            speeds[after] = alone(flags, load, after)
            for temperature, speed in speeds.items():
                ratios[temperature].append(over_http / speed)
        print(layout, load)
        for temperature, values in ratios.items():
            low, median, high = statistics.quantiles(values)
            print(f"  HTTP / run --temperature {temperature}: {median:.3f}, quartiles {low:.3f} and {high:.3f}")


def score_profile(program: str, serving: str, described: str, loads: list[str], passes: int) -> None:
    """Measures the loads so many times on each side of the calibration, since a host's speed drifts."""
    measured: dict[tuple[str, str], list[float]] = {(load, name): [] for load in loads for name in FIGURES}

    def measure(url: str) -> None:
        for load in loads * passes:
            rows = validated(program, url, f"{described} {load}")
            for name in FIGURES:
                measured[load, name].append(rows[name]["measured"])

    with tempfile.TemporaryDirectory() as folder, RunningServer(program, serving) as server:
        profile = Path(folder, "profile.yaml")
        measure(server.url)
        print(output_of(program, f"calibrate --endpoint {server.url} {described} --output {profile}"))
        measure(server.url)
        for (load, name), values in measured.items():
            median = statistics.median(values)
            error, earlier = (
                result_of(program, f"simulate {described} {load} {flags}")[name] / median - 1
                for flags in (f"--profile {profile}", "")
            )
            spread = (max(values) - min(values)) / median
            print(f"{load}, {name}: {error:+.1%} with the profile, {earlier:+.1%} without; spread {spread:.0%}")


def planted(options: argparse.Namespace) -> None:
    loads = [load_flags(2, 6, 3000, 100), load_flags(24, 72, 700, 90), load_flags(128, 256, 300, 200)]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as costs:
        Path(costs.name).write_text(PLANTED)
        score_profile(options.rankcast, f"--backend simulated {LARGE} --profile {costs.name}", LARGE, loads, 1)


def cpu_profile(options: argparse.Namespace) -> None:
    flags = f"--model {SMALL} --engine reference --max-model-len 2048"
    loads = [load_flags(2, 6, 300, 60), load_flags(12, 24, 100, 60), load_flags(24, 48, 200, 30)]
    score_profile(options.rankcast, f"{flags} --threads 1", f"{flags} --topology 1xCPU", loads, 3)


def main() -> None:
    parts = {"pace": pace, "limit": limit, "overhead": overhead, "planted": planted, "cpu-profile": cpu_profile}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rankcast", default=str(ROOT / "build" / "rankcast"))
    parser.add_argument("--vllm", default="vllm")
    parser.add_argument("--deployment", action="append", help="the flags of one, for pace")
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("quartiles need at least 2 --rounds")
    for name in options.only or parts:
        print(f"\n{name}", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
