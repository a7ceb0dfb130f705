"""Measures one mock server with `validate --endpoint` and with `vllm bench serve`, and prints their ratios."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "validate" / "endpoint"))
from mock_server import MockServer  # type: ignore[import-not-found]  # noqa: E402

METRICS = ("output_throughput", "mean_ttft_ms", "mean_tpot_ms")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def output_of(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True).stdout


def measured_by_rankcast(program: str, url: str, load: list[object]) -> dict[str, float]:
    flags = ["--model", MODEL, "--topology", "1xL4", "--input-len", 500, "--output-len", 100, "--json"]
    rows = json.loads(output_of(program, "validate", "--endpoint", url, *flags, *load))["rows"]
    return {row["metric"]: row["measured"] for row in rows}


def measured_by_vllm(program: str, url: str, load: list[object]) -> dict[str, float]:
    flags = [
        "--model",
        MODEL,
        "--random-input-len",
        500,
        "--random-output-len",
        100,
        "--ignore-eos",
        "--save-result",
    ]
    with tempfile.NamedTemporaryFile() as saved:
        output_of(program, "bench", "serve", "--base-url", url, *flags, *load, "--result-filename", saved.name)
        result: dict[str, float] = json.loads(Path(saved.name).read_text())
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rankcast", default=str(ROOT / "build" / "rankcast"))
    parser.add_argument("--vllm", default="vllm")
    programs = parser.parse_args()
    server = MockServer()
    server.first_token_s, server.later_token_s = 0.2, 0.02
    print(f"{'concurrency':>12}{'figure':>20}{'rankcast':>10}{'vLLM':>10}{'ratio':>8}")
    for connections in (1, 16, 64):
        load: list[object] = ["--max-concurrency", connections, "--num-prompts", 6 * connections]
        ours = measured_by_rankcast(programs.rankcast, server.url, load)
        theirs = measured_by_vllm(programs.vllm, server.url, load)
        for metric in METRICS:
            ratio = ours[metric] / theirs[metric]
            print(f"{connections:>12}{metric:>20}{ours[metric]:>10.1f}{theirs[metric]:>10.1f}{ratio:>8.3f}")


if __name__ == "__main__":
    main()
