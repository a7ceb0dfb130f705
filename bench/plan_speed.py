#!/usr/bin/env python3
"""Time `rankcast plan` beside AIConfigurator on the same questions, and show how it scales with the cluster.

CPU time includes child processes. The programs take turns, and each figure is the median of its runs.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from simulate_speed import Program

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "plan-70b.yaml"
PROMPT_TOKENS = 4000
OUTPUT_TOKENS = 500


class Question(NamedTuple):
    model: str
    gpus: int
    ttft_ms: int
    tpot_ms: int


DEEPSEEK = Question("deepseek-ai/DeepSeek-V3", 32, 2000, 100)
QUESTIONS = [Question("Qwen/Qwen3-32B-FP8", 8, 600, 17), Question("Qwen/Qwen3-32B-FP8", 32, 600, 17), DEEPSEEK]


def plan(binary: Path, flags: str) -> Program:
    return Program([str(binary), "plan", "--json", *flags.split()], '"disaggregated": {')


def plan_for(binary: Path, question: Question, gpu: str = "H200-SXM", gpus_in_node: int = 8) -> Program:
    return plan(
        binary,
        f"--model {question.model} --topology {gpus_in_node}x{gpu} --nodes {question.gpus // gpus_in_node}"
        f" --input-len {PROMPT_TOKENS} --output-len {OUTPUT_TOKENS}"
        f" --ttft-slo-ms {question.ttft_ms} --tpot-slo-ms {question.tpot_ms}",
    )


def aiconfigurator(program: Path, question: Question) -> Program:
    flags = (
        f"cli default --model-path {question.model} --total-gpus {question.gpus} --system h200_sxm"
        f" --isl {PROMPT_TOKENS} --osl {OUTPUT_TOKENS} --ttft {question.ttft_ms} --tpot {question.tpot_ms}"
    )
    return Program([str(program), *flags.split()], "All experiments completed", {"HF_HUB_OFFLINE": "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/rankcast"))
    parser.add_argument("--aiconfigurator", type=Path, help="its program, from version 0.12")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    ours = {question: plan_for(args.binary, question) for question in QUESTIONS}
    theirs = {question: aiconfigurator(args.aiconfigurator, question) for question in ours if args.aiconfigurator}
    one_node, many_nodes = (plan(args.binary, f"--config {EXAMPLE} --nodes {nodes}") for nodes in (1, 16))
    rack = plan_for(args.binary, DEEPSEEK._replace(model="deepseek-ai/DeepSeek-R1", gpus=72), "GB200", 4)
    programs = {
        "the example, 1 node": one_node,
        "the example, 16 nodes": many_nodes,
        "DeepSeek-R1, 72 GB200s": rack,
    }
    for question, program in ours.items():
        name = f"{question.model.split('/')[1]}, {question.gpus} H200s"
        programs[name] = program
        if question in theirs:
            programs[f"{name}, AIConfigurator"] = theirs[question]
    for _ in range(args.rounds):
        for program in programs.values():
            program.run()

    print(f"{'':42}{'CPU s':>8}{'range':>14}{'peak MB':>9}")
    for name, program in programs.items():
        spread = f"{min(program.cpu_seconds):.2f}-{max(program.cpu_seconds):.2f}"
        print(f"{name:42}{program.median_seconds:8.2f}{spread:>14}{program.peak_megabytes:9.0f}")
    print(f"16 nodes take {many_nodes.median_seconds / one_node.median_seconds:.1f} times as long as one")
    for question, peer in theirs.items():
        ratio = peer.median_seconds / ours[question].median_seconds
        print(f"{question.model} on {question.gpus} GPUs: AIConfigurator takes {ratio:.1f} times as long")
    if theirs:
        share = rack.median_seconds / theirs[DEEPSEEK].median_seconds
        print(f"The rack takes {share:.2f} times as long as AIConfigurator's DeepSeek question")


if __name__ == "__main__":
    main()
