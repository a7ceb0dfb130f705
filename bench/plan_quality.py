#!/usr/bin/env python3
"""Hold `rankcast plan` against an exhaustive search by simulation, on seeded random questions.

The search knows nothing of the planner. It gives `simulate` every layout that fills the GPUs, under every pair of
batch limits on a grid, and takes the highest rate whose verdict is `ok`. A question has 1,000 requests for each
GPU, so that `plan` need not repeat them and both judge the same load.

Each row of a plan's table is also held against a plan for that layout alone.
"""

import argparse
import itertools
import json
import math
import random
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MODELS = [
    "meta-llama/Llama-3.1-8B",
    "Qwen/Qwen3-8B",
    "meta-llama/Llama-3.2-3B",
    "Qwen/Qwen3-32B",
    "Qwen/Qwen3-30B-A3B",
]
GPUS = ["H100-SXM", "H200-SXM", "A100-SXM-80GB", "L40S", "B200"]
TOKEN_BUDGETS = [None, 256, 512, 1024, 2048, 4096, 16384]
SEQUENCES = [None, 16, 32, 64, 128, 256, 512, 1024]
STEADY_REQUESTS = 1000
SETTLED_REQUESTS = 5000
SHOWN_ROWS = 12
PRECISION = 1.01

Flags = dict[str, Any]


@dataclass
class Outcome:
    question: Flags
    planned_rate: float
    best_rate: float
    best_flags: Flags
    row_errors: list[float]

    @property
    def shortfall(self) -> float:
        return 1 - self.planned_rate / self.best_rate


def words_of(flags: Flags) -> list[str]:
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


def call(binary: Path, command: str, flags: Flags) -> dict[str, Any]:
    finished = subprocess.run([binary, command, "--json", *words_of(flags)], capture_output=True, text=True)
    if finished.returncode not in (0, 1, 3):
        raise SystemExit(f"{command} {' '.join(words_of(flags))}:\n{finished.stderr}")
    result: dict[str, Any] = json.loads(finished.stdout)
    return result


def draw_question(rng: random.Random) -> Flags:
    prompt, output = rng.choice([64, 256, 1000, 2000]), rng.choice([16, 64, 200])
    gpus = rng.choice([1, 2, 2, 4])
    return {
        "model": rng.choice(MODELS),
        "topology": f"{gpus}x{rng.choice(GPUS)}",
        "engine": rng.choice(["vllm", "sglang", "trtllm"]),
        "num-prompts": STEADY_REQUESTS * gpus,
        "max-model-len": 4096,
        "input-len": f"{prompt // 2}:{prompt}",
        "output-len": f"{output // 2}:{output}",
        "ttft-slo-ms": rng.choice([300, 1000, 3000]),
        "tpot-slo-ms": rng.choice([20, 40, 80]),
    }


def layouts_of(question: Flags) -> Iterator[Flags]:
    """Those that leave no room for another replica, since one more never lowers the rate of GPUs that are alike."""
    gpus = int(question["topology"].split("x")[0])
    for tp, pp in itertools.product(range(1, gpus + 1), repeat=2):
        if tp * pp <= gpus:
            yield {"tp": tp, "pp": pp, "dp": gpus // (tp * pp)}
    if "A3B" in question["model"]:
        for tp, dp in itertools.product((1, 2, 4), repeat=2):
            if 1 < tp * dp <= gpus:
                yield {"tp": tp, "dp": dp, "groups": gpus // (tp * dp), "enable-expert-parallel": True}


def is_served(binary: Path, flags: Flags, rate: float) -> bool:
    """As `plan` does, it also asks that independent replicas keep near the TTFT target on a longer load."""
    paced = flags | {"request-rate": f"{rate:.4g}"}
    loads = [paced]
    if not flags.get("enable-expert-parallel") or flags["dp"] == 1:
        requests = SETTLED_REQUESTS * flags["dp"] * flags.get("groups", 1)
        loads.append(
            paced | {"num-prompts": requests, "ttft-slo-ms": 1.1 * flags["ttft-slo-ms"], "tpot-slo-ms": None}
        )
    return all(call(binary, "simulate", load)["verdict"] == "ok" for load in loads)


def search_exhaustively(binary: Path, question: Flags, known_rate: float) -> tuple[float, Flags]:
    """One run rules out a candidate that cannot serve a little more than the best so far."""
    best_rate, best_flags = known_rate, {}
    for layout, tokens, sequences in itertools.product(layouts_of(question), TOKEN_BUDGETS, SEQUENCES):
        if tokens and sequences and sequences > tokens:
            continue
        flags = layout | {"max-num-batched-tokens": tokens, "max-num-seqs": sequences}
        step = PRECISION
        while step >= PRECISION:
            if is_served(binary, question | flags, best_rate * step):
                best_rate, best_flags, step = best_rate * step, flags, step * step
            else:
                step = math.sqrt(step) if step > PRECISION * 1.001 else 1
    return best_rate, best_flags


def own_plan_error(binary: Path, question: Flags, row: dict[str, Any]) -> float:
    layout = {name: row[name] for name in ("tp", "pp", "dp", "groups")}
    experts = {"enable-expert-parallel" if row["expert_parallel"] else "no-enable-expert-parallel": True}
    own_rate = call(binary, "plan", question | layout | experts)["layouts"][0]["max_request_rate"]
    return float(row["max_request_rate"] / own_rate - 1) if own_rate else math.inf


def searched_once(binary: Path, question: Flags, known_rate: float, kept: Path | None) -> tuple[float, Flags]:
    if kept and kept.exists():
        searched = json.loads(kept.read_text())
        if searched["question"] == question:
            return searched["rate"], searched["flags"]
    rate, flags = search_exhaustively(binary, question, known_rate)
    if kept:
        kept.write_text(json.dumps({"question": question, "rate": rate, "flags": flags}))
    return rate, flags


def try_seed(binary: Path, seed: int, folder: Path | None) -> Outcome:
    """It draws again until some layout meets the targets, since there is nothing to compare otherwise."""
    rng = random.Random(seed)
    while True:
        question = draw_question(rng)
        planned = call(binary, "plan", question | {"no-disaggregation": True})
        rows = [row for row in planned["layouts"] if row["verdict"] == "ok"]
        if rows:
            break
    planned_rate = max(row["max_request_rate"] for row in rows if row["simulated_whole"])
    best_rate, best_flags = searched_once(binary, question, planned_rate, folder and folder / f"{seed}.json")
    errors = [own_plan_error(binary, question, row) for row in rows[:SHOWN_ROWS]]
    return Outcome(question, planned_rate, best_rate, best_flags, errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/rankcast"))
    parser.add_argument("--questions", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the searches, which hold until the simulator changes"
    )
    args = parser.parse_args()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)

    seeds = range(args.first_seed, args.first_seed + args.questions)
    outcomes = []
    with ThreadPoolExecutor(args.jobs) as pool:
        tried = pool.map(lambda seed: try_seed(args.binary, seed, args.keep), seeds)
        for seed, outcome in zip(seeds, tried, strict=True):
            outcomes.append(outcome)
            worst_row = max(outcome.row_errors, key=abs)
            print(f"seed {seed}: {outcome.shortfall:.1%} short; worst row {worst_row:+.1%}", flush=True)
            if outcome.shortfall > 0.03 or abs(worst_row) > 0.1:
                print("  question:", *words_of(outcome.question))
                print(f"  {outcome.best_rate:.4g} a second with:", *words_of(outcome.best_flags), flush=True)

    errors = [abs(error) for outcome in outcomes for error in outcome.row_errors]
    near = sum(outcome.shortfall <= 0.03 for outcome in outcomes)
    print(f"{near} of {len(outcomes)} plans are within 3% of the best")
    print(f"the worst is {max(outcome.shortfall for outcome in outcomes):.1%} short")
    print(f"{sum(error <= 0.1 for error in errors)} of {len(errors)} rows are within 10% of their own plan")
    print(f"the worst is {max(errors):.1%} off")


if __name__ == "__main__":
    main()
