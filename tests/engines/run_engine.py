"""Holds `check --run-engine` against vLLM 0.36: sound layouts are ok, and planted hangs are found at their lines.

A fault is planted in a copy of one file, which takes the installed file's place for that check alone.
"""

import argparse
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36
REDIRECTION = """\
import importlib.util, sys
class Planted:
    def find_spec(name, path, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == {module!r} else None
sys.meta_path.insert(0, Planted)
"""
DENSE, EXPERTS = "Qwen/Qwen3-8B", "Qwen/Qwen3-30B-A3B"


class Case(NamedTuple):
    flags: str
    verdict: str
    said: list[str]
    """In what ran if it is ok, and else in the first finding."""
    culprits: tuple[int, ...] = ()
    patch: tuple[str, str, str] | None = None
    """A module, its text, and what takes the place of that."""


CASES = {
    "tp2": Case(f"{DENSE} -tp 2", "ok", ["the multiprocess executor", "PyNccl all-reduce", "CUDA graph replay"]),
    "tp2-pp2": Case(f"{DENSE} -tp 2 -pp 2", "ok", ["PP transfers", "the PP broadcast", "the workers' shutdown"]),
    "dp2-experts": Case(
        f"{EXPERTS} -dp 2 --enable-expert-parallel", "ok", ["DP dummy passes", "reduce-scatter of experts"]
    ),
    "drivers-by-position": Case(
        f"{DENSE} -tp 2 -pp 2",
        "deadlock",
        ["rank 1: blocked on a message queue (vllm/v1/executor/multiproc_executor.py:", "waiting for rank 1"],
        (1, 5),
        # The list is in another order than the ranks', and the last stage's driver is still taken from place 2.
        (
            "vllm.v1.executor.multiproc_executor",
            "response_mqs = (response_mqs[output_rank],)",
            "response_mqs = ((response_mqs[0::2] + response_mqs[1::2])[output_rank],)",
        ),
    ),
    "skipped-dummy-pass": Case(
        f"{EXPERTS} -dp 2 --enable-expert-parallel",
        "deadlock",
        ["rank 0: blocked in ", "vllm/v1/worker/gpu/dp_utils.py:", "rank 1: blocked on a message queue"],
        (1,),
        ("vllm.v1.engine.core", "self.execute_dummy_batch()", "pass"),
    ),
    "ray": Case(
        f"{DENSE} --distributed-executor-backend ray --enforce-eager", "unknown", ["cannot run --distributed"]
    ),
    "heads": Case(f"{DENSE} -tp 3", "fails", ["must be divisible"], (0,)),
}


def planted(environment, patch, folder):
    """The flag that puts the patched file in place. Its folder has the name that marks a library's code."""
    module, text, replacement = patch
    path = Path(*module.split(".")).with_suffix(".py")
    (original,) = environment.glob(f"lib/*/site-packages/{path}")
    source = original.read_text()
    assert source.count(text) == 1, f"{original} does not have `{text}` once"
    (file := folder / "site-packages" / path).parent.mkdir(parents=True)
    file.write_text(source.replace(text, replacement))
    (folder / "site-packages/sitecustomize.py").write_text(REDIRECTION.format(file=str(file), module=module))
    return f"--env=PYTHONPATH={folder / 'site-packages'}"


def cpu_seconds():
    """Of all processes so far. Those that lost their parents have become ours."""
    try:
        while True:
            os.wait()
    except ChildProcessError:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def passes(name, case, options):
    started, cpu_before = time.monotonic(), cpu_seconds()
    words = [options.program, "check", "--json", "--run-engine", "--launch", f"vllm serve {case.flags}"]
    words += ["--python", options.environment, "--max-seconds", options.max_seconds]
    with tempfile.TemporaryDirectory() as folder:
        words += [planted(options.environment, case.patch, Path(folder))] if case.patch else []
        finished = subprocess.run(words, capture_output=True, text=True)
    result = json.loads(finished.stdout or '{"verdict": "refused", "findings": []}')
    messages = [finding["message"] for finding in result["findings"]]
    is_right = result["verdict"] == case.verdict and tuple(result["culprit_ranks"]) == case.culprits
    if is_right:
        told = " ".join(result["program"]["ran"]) if case.verdict == "ok" else messages[0]
        is_right = all(words in told for words in case.said)
    seconds, cpu = time.monotonic() - started, cpu_seconds() - cpu_before
    print(
        f"{name}: {result['verdict']}, {'right' if is_right else 'WRONG'}, in {seconds:.0f} s and {cpu:.0f} CPU s"
    )
    if options.verbose or not is_right:
        print(*messages, result.get("culprit_ranks"), "" if is_right else finished.stderr[-3000:], sep="\n")
    return is_right


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("program", type=Path)
    flags.add_argument("environment", type=Path, help="a virtual environment that has vLLM 0.36")
    flags.add_argument("--only", action="append", choices=CASES)
    flags.add_argument("--max-seconds", default="300")
    flags.add_argument("--verbose", action="store_true")
    options = flags.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    results = [passes(name, CASES[name], options) for name in options.only or CASES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
