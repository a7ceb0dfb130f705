#!/usr/bin/env python3
"""Time `rankcast run` beside llama.cpp on one model: prefill, and decode at batch 1 and 16.

The programs take turns on the same cores, and each figure is the median of its runs. llama.cpp is tried with
several settings, and its best median counts.
"""

import argparse
import json
import os
import statistics
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    batch: int
    prompt_tokens: int
    new_tokens: int


CASES = [
    Case("prefill of 512", 1, 512, 0),
    Case("decode, batch 1", 1, 32, 96),
    Case("decode, batch 16", 16, 32, 48),
]
PREFILL_REPEATS = 3
LLAMA_SETTINGS = ["", "--cpu-mask {mask} --cpu-strict 1", "-ub 128"]


def output_of(command: list[object], threads: int) -> str:
    cores = sorted(os.sched_getaffinity(0))[:threads]
    words = ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def run_rankcast(args: argparse.Namespace, case: Case, threads: int) -> tuple[float, int]:
    """Tokens a second, and the bytes of the weights."""
    command = [args.build / "rankcast", "run", "--json", "--model", args.model, "--threads", threads]
    command += [
        "--input-len",
        case.prompt_tokens,
        "--output-len",
        case.new_tokens + 1,
        "--max-concurrency",
        case.batch,
    ]
    command += ["--num-prompts", case.batch if case.new_tokens else PREFILL_REPEATS]
    result = json.loads(output_of(command, threads))
    tokens, milliseconds = (case.batch, "mean_tpot_ms") if case.new_tokens else (case.prompt_tokens, "mean_ttft_ms")
    return 1000 * tokens / result[milliseconds], result["rank_memory"][0]["weights"]


def run_llama(args: argparse.Namespace, case: Case, threads: int, setting: str) -> float:
    mask = sum(1 << core for core in sorted(os.sched_getaffinity(0))[:threads])
    common = ["-m", args.gguf, "-t", threads, "-fa", "on", *args.llama_flags.split()]
    common += setting.format(mask=hex(mask)).split()
    if case.batch > 1:
        sizes = ["-npp", case.prompt_tokens, "-ntg", case.new_tokens, "-npl", case.batch, "-c", 4096, "-kvu"]
        text = output_of([args.llama / "llama-batched-bench", *common, *sizes, "--output-format", "jsonl"], threads)
        return float(json.loads(text.strip().splitlines()[-1])["speed_tg"])
    if case.new_tokens:
        sizes = ["-p", 0, "-n", case.new_tokens, "-d", case.prompt_tokens, "-r", 1]
    else:
        sizes = ["-p", case.prompt_tokens, "-n", 0, "-r", PREFILL_REPEATS]
    return float(
        json.loads(output_of([args.llama / "llama-bench", *common, *sizes, "-o", "jsonl"], threads))["avg_ts"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="holds rankcast and rankcast-bandwidth")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--llama", type=Path, required=True, help="holds llama-bench and llama-batched-bench")
    parser.add_argument("--gguf", type=Path, required=True, help="the same model, in BF16")
    parser.add_argument("--llama-flags", default="", help="further flags for both of its programs")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    print(f"{'tokens/s':18}{'threads':>8}{'rankcast':>10}{'llama.cpp':>11}{'ratio':>7}  weights read")
    for threads in (1, 2):
        for case in CASES:
            samples: dict[str, list[float]] = defaultdict(list)
            for _ in range(args.rounds):
                speed, weight_bytes = run_rankcast(args, case, threads)
                samples["ours"].append(speed)
                for setting in LLAMA_SETTINGS:
                    samples[setting].append(run_llama(args, case, threads, setting))
                if case.new_tokens:
                    samples["GB/s"].append(float(output_of([args.build / "rankcast-bandwidth", threads], threads)))
            median = {name: statistics.median(values) for name, values in samples.items()}
            ours, peer = median["ours"], max(median[setting] for setting in LLAMA_SETTINGS)
            line = f"{case.name:18}{threads:8}{ours:10.0f}{peer:11.0f}{ours / peer:7.2f}"
            if case.new_tokens:
                share = ours / case.batch * weight_bytes / 1e9 / median["GB/s"]
                line += f"  {share:.0%} of {median['GB/s']:.0f} GB/s"
            print(line, flush=True)


if __name__ == "__main__":
    main()
