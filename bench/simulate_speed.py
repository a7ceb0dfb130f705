#!/usr/bin/env python3
"""Time `rankcast simulate` beside BLIS, and show how it scales with the load.

With --table it also times the largest deployments in a table of measured results.

CPU time includes child processes. The programs take turns, and each figure is the median of its runs.
"""

import argparse
import csv
import json
import math
import os
import re
import shlex
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

REQUESTS = 20_000
NOT_FLAGS = {"id", "source", "group", "metric", "value", "notes", "flags"}


@dataclass
class Program:
    command: list[str]
    expected_output: str
    environment: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None
    requests: int = 0
    cpu_seconds: list[float] = field(default_factory=list)
    peak_megabytes: float = 0

    def run(self) -> None:
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                self.command, stdout=output, stderr=output, cwd=self.folder, env=os.environ | self.environment
            )
            _, status, usage = os.wait4(process.pid, 0)
            output.seek(0)
            text = output.read()
        # rankcast's status is 1 if a deployment cannot keep up with its load.
        if os.waitstatus_to_exitcode(status) not in (0, 1) or not re.search(self.expected_output, text):
            raise SystemExit(f"{json.dumps(self.command)} did not finish its work:\n{text[-2000:]}")
        self.cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        self.peak_megabytes = max(self.peak_megabytes, usage.ru_maxrss * 1024 / 1e6)

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.cpu_seconds)


def rankcast(binary: Path, requests: int, *more: str) -> Program:
    flags = (
        "simulate --json --model meta-llama/Llama-3.1-70B --topology 8xH100-SXM --tp 4 --request-rate 4"
        f" --num-prompts {requests} --input-len 512 --output-len 128"
        " --max-num-seqs 128 --max-num-batched-tokens 2048"
    )
    return Program([str(binary), *flags.split(), *more], f'"completed": {requests},', requests=requests)


def table_flags(row: dict[str, str]) -> list[str]:
    flags = {name: value for name, value in row.items() if value and name not in NOT_FLAGS}
    flags["max-model-len"] = str(sum(int(row[name].split(":")[-1]) for name in ("input-len", "output-len")))
    return [word for name, value in flags.items() for word in (f"--{name}", value)] + shlex.split(row["flags"])


def gpus_of(flags: list[str]) -> int:
    def product(*names: str) -> int:
        return math.prod(int(flags[flags.index(name) + 1]) for name in names if name in flags)

    if "--decode-tp" not in flags:
        return product("--groups", "--dp", "--tp", "--pp")
    sizes = ("groups", "replicas", "tp", "pp")
    return sum(product(*(f"--{pool}-{size}" for size in sizes)) for pool in ("prefill", "decode"))


def largest_deployments(binary: Path, table: Path) -> dict[str, Program]:
    """Each serves at least as many requests as BLIS, since a short run would time only the program's start."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["input-len"]]

    def gpus(row: dict[str, str]) -> int:
        return gpus_of(table_flags(row))

    def requests(row: dict[str, str]) -> int:
        return int(row["num-prompts"])

    def output_tokens(row: dict[str, str]) -> int:
        return requests(row) * int(row["output-len"].split(":")[-1])

    wide = [row for row in rows if "expert-parallel" in row["flags"]]
    chosen = {
        "most GPUs": max(rows, key=lambda row: (gpus(row), requests(row))),
        "most GPUs with EP": max(wide or rows, key=lambda row: (gpus(row), requests(row))),
        "most requests": max(rows, key=requests),
        "most tokens": max(rows, key=output_tokens),
    }
    programs = {}
    for name, row in chosen.items():
        count = max(REQUESTS, requests(row))
        print(f"{name}: {row['id']}, {count:,} requests on {gpus(row)} GPUs")
        command = [str(binary), "simulate", "--json", *table_flags(row | {"num-prompts": str(count)})]
        programs[f"rankcast, {name}"] = Program(command, f'"completed": {count},', {}, table.parent, count)
    return programs


def blis_variants(binary: Path) -> dict[str, Program]:
    """BLIS with each setting that could make it faster; the comparison uses the best."""
    flags = (
        "run --model meta-llama/llama-3.1-70b-instruct --model-config-folder model_configs/llama-3.1-70b-instruct"
        f" --hardware H100 --tp 4 --rate 4 --num-requests {REQUESTS} --max-num-seqs 128"
        " --max-num-batched-tokens 2048 --cache-signal-delay 0"
    ).split()
    for side, tokens in (("prompt", "512"), ("output", "128")):
        for suffix, value in (("", tokens), ("-min", tokens), ("-max", tokens), ("-stdev", "0")):
            flags += [f"--{side}-tokens{suffix}", value]

    def variant(environment: dict[str, str], *more: str) -> Program:
        return Program(
            [str(binary), *flags, *more], f'"completed_requests": {REQUESTS},', environment, binary.parent, REQUESTS
        )

    return {
        "BLIS": variant({}),
        "BLIS, GOGC=400": variant({"GOGC": "400"}),
        "BLIS, GOGC=off": variant({"GOGC": "off"}),
        "BLIS, lazy, one thread, GOGC=400": variant({"GOGC": "400", "GOMAXPROCS": "1"}, "--lazy-generation"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/rankcast"))
    parser.add_argument("--blis", type=Path, help="a BLIS program, in the root of its checkout")
    parser.add_argument("--table", type=Path, help="measured results, with its models' configs beside it")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()

    ours = rankcast(args.binary, REQUESTS)
    small, large = rankcast(args.binary, 100_000), rankcast(args.binary, 1_000_000)
    peers = blis_variants(args.blis.resolve()) if args.blis else {}
    programs = {
        "rankcast": ours,
        "rankcast, --no-merge-steps": rankcast(args.binary, REQUESTS, "--no-merge-steps"),
        **peers,
        "rankcast, 1 request": rankcast(args.binary, 1),
        "rankcast, 100,000 requests": small,
        "rankcast, 1,000,000 requests": large,
    }
    if args.table:
        programs |= largest_deployments(args.binary.resolve(), args.table)
    for _ in range(args.rounds):
        for program in programs.values():
            program.run()

    print(f"{'':34}{'CPU s':>8}{'range':>16}{'peak MB':>9}{'requests/CPU s':>16}")
    for name, program in programs.items():
        spread = f"{min(program.cpu_seconds):.3f}-{max(program.cpu_seconds):.3f}"
        pace = f"{program.requests / program.median_seconds:,.0f}" if program.requests else ""
        print(f"{name:34}{program.median_seconds:8.3f}{spread:>16}{program.peak_megabytes:9.0f}{pace:>16}")
    print(f"1,000,000 requests take {large.median_seconds / small.median_seconds:.1f} times as long as 100,000")
    if peers:
        best = min(peer.median_seconds for peer in peers.values())
        print(f"BLIS at its best takes {best / ours.median_seconds:.1f} times rankcast's CPU time")


if __name__ == "__main__":
    main()
