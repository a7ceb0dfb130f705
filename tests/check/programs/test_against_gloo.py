"""Real Gloo, on the same scripts, is the source of the expected values."""

import subprocess
import sys
from pathlib import Path

import torch

import rankcast

SCRIPTS = Path(__file__).parent / "scripts"


def run_under_gloo(world, script, *arguments):
    subprocess.run([sys.executable, SCRIPTS / "under_gloo.py", str(world), script, *arguments], check=True)


def results_of_both(python, name, world, folder, *arguments):
    result = rankcast.check(
        program=SCRIPTS / name, world=world, argument=["nccl", folder, *arguments], python=python
    )
    assert (result["verdict"], result["findings"]) == ("ok", [])
    run_under_gloo(world, SCRIPTS / name, "gloo", folder, *arguments)
    return [[torch.load(folder / f"{backend}{rank}.pt") for rank in range(world)] for backend in ("nccl", "gloo")]


def plain(value):
    if torch.is_tensor(value):
        return value.dtype, value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def test_every_call_gives_exactly_what_gloo_gives(warm_python, tmp_path):
    ours, gloos = results_of_both(warm_python, "calls.py", 3, tmp_path)
    assert len(gloos[1]) > 40
    assert plain(ours) == plain(gloos)


def test_pytorchs_own_parallel_models_are_ok_and_learn_what_they_learn_under_gloo(warm_python, tmp_path):
    kinds = ["ddp", "tp", "gpipe", "1f1b", "fsdp"]
    ours, gloos = results_of_both(warm_python, "models.py", 4, tmp_path, *kinds)
    assert list(gloos[0]) == kinds
    # Sums of four ranks' values are taken in another order.
    torch.testing.assert_close(ours, gloos, rtol=1e-5, atol=1e-6)


def test_crossed_sends_that_pass_under_gloo_are_caught(warm_python, tmp_path):
    example = Path(__file__).parents[3] / "examples" / "programs" / "crossed_sends.py"
    on_cpu = example.read_text().replace('"nccl"', '"gloo"').replace('"cuda"', '"cpu"')
    (tmp_path / "on_cpu.py").write_text(on_cpu.replace("torch.cuda.set_device", "str"))
    run_under_gloo(2, tmp_path / "on_cpu.py")
    assert rankcast.check(program=tmp_path / "on_cpu.py", world=2, python=warm_python)["verdict"] == "ok"
    assert rankcast.check(program=example, world=2, python=warm_python)["verdict"] == "deadlock"
