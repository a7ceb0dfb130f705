"""The inputs of the report tests, and a way to run them."""

import csv
import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
RANKCAST = os.path.abspath(os.environ.get("RANKCAST", "build/rankcast"))

# It tries to leave an attribute, a script, a template tag and a CSV cell.
HOSTILE = "=1+\"'><img src=x onerror=alert(1)></script><!--{{verdict}}&amp;é"
SMALL = "--model meta-llama/Llama-3.1-8B-Instruct --max-model-len 2048 --input-len 100:300 --output-len 10:30"
ODD = "--config odd.yaml"
CASES = {
    "plan": f"plan {SMALL} --topology 4xL40S --ttft-slo-ms 500 --tpot-slo-ms 60 --gpu-hour-cost 2",
    "plan-closed-loop": f"plan {SMALL} --topology 2xH100-SXM --max-concurrency 16 --num-prompts 100",
    "plan-too-slow": f"plan {SMALL} --topology 2xL4 --tpot-slo-ms 1",
    "plan-too-large": "plan --model meta-llama/Llama-3.1-405B --topology 8xL4 --nodes 7 "
    "--gpu-memory-utilization 0.4",
    "plan-no-request": f"plan {SMALL} --topology 2xL4 --max-model-len 16",
    "simulate": f"simulate {SMALL} --topology examples/topologies/pcie-two-sockets.yaml --tp 2 --pp 2 --dp 2 "
    "--request-rate 20 --num-prompts 100 --ttft-slo-ms 500 --e2el-slo-ms 5000 --slo-percentile 90",
    "simulate-windows": f"simulate {SMALL} --topology 1xH100-SXM --request-rate 20 --num-prompts 300 "
    "--window-seconds 2 --ttft-slo-ms 500",
    "plan-compared": "plan --model Qwen/Qwen3-30B-A3B --input-len 50 --output-len 8 --num-prompts 100 "
    "--max-num-seqs 32 --max-num-batched-tokens 512 --compare 2xH100-SXM=3 --compare 1xL4=1",
    "sweep": f"sweep {SMALL} --compare 2xH100-SXM=3 --compare 1xL40S=1",
    "simulate-pools": "simulate --model Qwen/Qwen3-30B-A3B --topology 4xH100-SXM --nodes 2 --prefill-replicas 2 "
    "--prefill-tp 2 --decode-replicas 4 --decode-expert-parallel --prefix-len 500 --request-rate 20 "
    "--speculative-method eagle --num-prompts 60",
    "simulate-misses": f"simulate {SMALL} --topology 1xL4 --num-prompts 50 --ttft-slo-ms 100",
    "simulate-one-token": f"simulate {SMALL} --topology 1xL4 --num-prompts 1 --output-len 1 --max-concurrency 1",
    "simulate-hangs": "simulate --config examples/drivers-by-position.yaml",
    "simulate-1024": f"simulate {SMALL} --topology 8xH100-SXM --nodes 128 --tp 8 --pp 32 --dp 4 --num-prompts 40",
    "check": "check --config examples/stream-on-rank0.yaml",
    "check-ok": f"check {SMALL} --topology examples/topologies/nvlink-pairs.yaml --tp 2",
    "check-fails": "check --model meta-llama/Llama-3.1-70B-Instruct --topology 2xL4 --tp 2",
    "check-trace": "check --trace examples/traces/crossed-sends.jsonl",
    "check-1024": "check --trace ring.jsonl",
    "validate": "validate --measurements few.csv",
    "validate-many": "validate --measurements many.csv",
    "odd-plan": f"plan {ODD}",
    "odd-sweep": f"sweep {ODD} --max-concurrency 1,4",
    "odd-simulate": f"simulate {ODD} --tp 2",
    "odd-check": f"check {ODD} --tp 2",
    "odd-trace": "check --trace odd.jsonl",
}


def write_trace(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def write_measurements(path, count):
    """The values are made up. The first row has a hostile name, and the second cannot run."""
    metrics = [("mean_tpot_ms", 30), ("output_throughput", 100), ("mean_ttft_ms", 90)]
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        file.write("id,model,topology,tp,input-len,output-len,num-prompts,metric,value\n")
        for row in range(count):
            metric, value = metrics[row % len(metrics)]
            model = f"meta-llama/Llama-3.1-{70 if row == 1 else 8}B-Instruct"
            table.writerow([row or HOSTILE, model, "2xL40S", 1 + row % 2, 100, 8, 2 + row, metric, value + row])


def write_hostile_inputs(folder):
    model = folder / HOSTILE
    model.mkdir(parents=True)
    shutil.copy(EXAMPLES / "tiny-model/config.json", model)
    sheet = (EXAMPLES / "my-gpu.yaml").read_text().replace("My-GPU", json.dumps(f"gpu{HOSTILE}"))
    (folder / "gpu.yaml").write_text(sheet)
    rule = {"id": "odd", "severity": "warning", "when": {"tp": {"at-least": 1}}, "source": "here"}
    text = HOSTILE.replace("{{verdict}}", "")  # braces mean something in a rule
    rule |= {"versions": {"vllm": "any"}, "message": text, "fix": text}
    (folder / "rules.yaml").write_text(json.dumps({"version": 1, "rules": [rule]}))
    flags = {"model": HOSTILE, "topology": "2xgpu.yaml", "hazards": "rules.yaml", "env": {"ODD": HOSTILE}}
    (folder / "odd.yaml").write_text(json.dumps(flags | {"input-len": 8, "output-len": 4, "num-prompts": 10}))
    calls = [{"rank": rank, "op": "all_reduce", "comm": HOSTILE, "count": 1 + rank} for rank in (0, 1)]
    write_trace(folder / "odd.jsonl", [{"world": 2}, {"comm": HOSTILE, "ranks": [0, 1]}, *calls])


@cache
def scratch():
    holder = TemporaryDirectory()
    folder = Path(holder.name)
    folder.chmod(0o755)
    shutil.copytree(EXAMPLES, folder / "examples")
    write_hostile_inputs(folder)
    write_measurements(folder / "few.csv", 9)
    write_measurements(folder / "many.csv", 110)
    # Each rank waits for the next, on a communicator of their own.
    pairs = [(rank, (rank + 1) % 1024) for rank in range(1024)]
    comms = [{"comm": f"c{rank}", "ranks": sorted((rank, peer))} for rank, peer in pairs]
    receives = [{"rank": rank, "op": "recv", "peer": peer, "comm": f"c{rank}", "count": 1} for rank, peer in pairs]
    write_trace(folder / "ring.jsonl", [{"world": 1024}, *comms, *receives])
    return folder, holder


def folder():
    return scratch()[0]


def rankcast(line):
    return subprocess.run([RANKCAST, *shlex.split(line)], cwd=folder(), capture_output=True, umask=0o022)


@dataclass
class Written:
    status: int
    result: dict
    page: Path
    table: Path


@cache
def written(case):
    done = rankcast(f"{CASES[case]} --json --report {case}.html --csv {case}.out.csv")
    assert done.returncode in (0, 1), done.stderr.decode()
    return Written(
        done.returncode, json.loads(done.stdout), folder() / f"{case}.html", folder() / f"{case}.out.csv"
    )
