import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rankcast.testing import assert_no_hang

TELL_PROCESSES = """
    import subprocess
    child = subprocess.Popen(["sleep", "600"])
    with open(f"{sys.argv[1]}/{rank}.new", "w") as file:
        print(os.getpid(), os.getppid(), child.pid, file=file)
    os.rename(file.name, f"{sys.argv[1]}/{rank}.pids")
    dist.barrier()
    """


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def assert_all_end(folder):
    processes = [word for file in folder.glob("*.pids") for word in file.read_text().split()]
    assert len(processes) == 6
    wait_until(lambda: not any(map(is_running, processes)))


def test_a_hang_ends_with_no_budget_spent_and_no_process_left(script, tmp_path):
    job = script(TELL_PROCESSES + "dist.recv(small, 1 - rank); small.sum().item()")
    result = job.check(argument=[tmp_path], max_seconds=1_000_000)
    assert (result["verdict"], result["explanation"]["chain"]) == ("deadlock", [0, 1, 0])
    assert_all_end(tmp_path)


def test_a_run_that_never_ends_is_unknown(script, tmp_path):
    job = script(TELL_PROCESSES + "time.sleep(600 * rank); dist.all_reduce(small)")
    result = job.check(argument=[tmp_path], max_seconds=4)
    assert (result["verdict"], result["findings"][0]["id"]) == ("unknown", "run-too-long")
    assert result["findings"][0]["message"].startswith("Rank 1 ")
    assert_all_end(tmp_path)


def hold_ctrl_c(program):
    # Until it is waited for, the program keeps its group in being.
    for _ in range(500):
        os.killpg(program.pid, signal.SIGINT)
        time.sleep(0.0001)


def kill_group(program):
    os.killpg(program.pid, signal.SIGKILL)


def kill_python(program):
    (launcher,) = Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text().split()
    os.kill(int(launcher), signal.SIGKILL)


@pytest.mark.parametrize("stop", [hold_ctrl_c, subprocess.Popen.kill, kill_group, kill_python])
def test_stopping_the_program_leaves_nothing_behind(script, tmp_path, stop):
    job = script(TELL_PROCESSES + "time.sleep(600)")
    (scratch := tmp_path / "scratch").mkdir()
    # A shell's background job, as this may be, hands down an ignored SIGINT.
    words = ["env", "--default-signal=INT"]
    words += ["rankcast", "check", "--python", sys.executable, "--program", job.path, "--world=2", "--", tmp_path]
    with subprocess.Popen(words, start_new_session=True, env=os.environ | {"TMPDIR": str(scratch)}) as program:
        wait_until(lambda: len(list(tmp_path.glob("*.pids"))) == 2)
        stop(program)
    assert_all_end(tmp_path)
    assert list(scratch.glob("rankcast*")) == []


def test_a_rank_that_is_killed_takes_its_children_with_it(script, tmp_path):
    job = script(TELL_PROCESSES + "rank == 1 and os.kill(os.getpid(), 9)")
    result = job.check(argument=[tmp_path])
    assert (result["verdict"], result["findings"][0]["ranks"]) == ("fails", [1])
    assert_all_end(tmp_path)


def test_a_script_is_not_run_if_the_program_was_killed_while_python_started(script, tmp_path):
    job = script("os.mkdir(f'{sys.argv[1]}/ran')")
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\necho $$ > "{tmp_path}/launcher"; sleep 1; kill -KILL $PPID; sleep 1\n'
        f'exec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o700)
    words = ["rankcast", "check", "--python", python, "--program", job.path, "--world=1", "--", tmp_path]
    assert subprocess.run(words, check=False).returncode == -signal.SIGKILL
    wait_until(lambda: not is_running((tmp_path / "launcher").read_text().strip()))
    assert not (tmp_path / "ran").exists()


def test_pytorch_is_imported_once_and_a_budget_of_runs_that_ends_is_unknown(script, capfd):
    job = script("""
        torch.optim.SGD([small.requires_grad_()])
        print("printed by", rank)
        rankcast.choose(range(100))
        with open(sys.argv[1], "a") as file:
            print(os.getppid(), torch.__spec__.loader_state, torch._dynamo.__spec__.loader_state, file=file)
        """)
    # Each module's import leaves the number of the process that did it.
    (job.path.parent / "sitecustomize.py").write_text(
        "import os, importlib.machinery as m\n"
        "made = m.ModuleSpec.__init__\n"
        "m.ModuleSpec.__init__ = lambda self, *a, **k: made(self, *a, **k | {'loader_state': os.getpid()})\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(job.path.parent))
        result = job.check(argument=[job.path.parent / "log"], max_runs=5, python=sys.executable)
    assert (result["verdict"], result["findings"][0]["id"]) == ("unknown", "run-budget")
    assert (result["program"]["runs"], result["program"]["are_all"]) == (5, False)
    importers = (job.path.parent / "log").read_text().split()
    assert (len(importers), len(set(importers))) == (5 * 2 * 3, 1)
    assert capfd.readouterr().err.count("printed by") == 2


def test_a_script_that_differs_from_run_to_run_is_unknown(script, tmp_path):
    job = script("""
        if rank == 0 and not os.path.exists(sys.argv[1]):
            os.mkdir(sys.argv[1])
            rankcast.choose("ab")
        """)
    result = job.check(argument=[tmp_path / "left"])
    assert (result["verdict"], result["findings"][0]["id"]) == ("unknown", "not-repeatable")


def log_loss(only_on_first_rank):
    import torch

    loss = torch.ones(1, device="cuda")
    if torch.distributed.get_rank() == 0 or not only_on_first_rank:
        torch.distributed.all_reduce(loss)
        assert loss.item() == 3


def test_the_assertion_for_test_runners():
    assert assert_no_hang(log_loss, 3, args=[False])["verdict"] == "ok"
    line = log_loss.__code__.co_firstlineno + 5
    with pytest.raises(AssertionError, match=rf"(?s)log_loss on 3 ranks: deadlock.*test_processes.py:{line}\)"):
        assert_no_hang(log_loss, 3, args=[True])
    with pytest.raises(TypeError, match="top level"):
        assert_no_hang(lambda: None, 2)
