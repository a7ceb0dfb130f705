"""Each example marks the line at which its report says that ranks stand still."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rankcast

FOLDER = Path(__file__).parents[3] / "examples" / "programs"
EXAMPLES = [
    # file, ranks, verdict, culprits, a rank at the marked line, later options on the way, paths if fixed
    ("stream_on_rank0.py", 8, "deadlock", [1, 2, 3, 4, 5, 6, 7], 0, [], 1),
    ("skipped_dummy_pass.py", 2, "deadlock", [0], 1, ["'waiting for KV'"], 3 * 3),
    ("uneven_warm_up.py", 2, "deadlock", [0], 1, ["512"], 2 * 2),
    ("stages_disagree.py", 2, "mismatch", [0, 1], 1, ["'compiling'"], 2 * 2),
    ("early_end_of_sequence.py", 2, "deadlock", [0], 1, ["'end of sequence'"], 4 * 4),
    ("stop_never_sent.py", 2, "deadlock", [0], 1, [], 1),
    ("crossed_sends.py", 2, "deadlock", [0, 1], 0, [], 1),
    ("local_rank_as_global.py", 8, "deadlock", [4], 5, [], 1),
]


def test_every_example_is_listed():
    assert sorted(path.name for path in FOLDER.glob("*.py")) == sorted(example[0] for example in EXAMPLES)


@pytest.mark.parametrize(("name", "world", "verdict", "culprits", "waiter", "options", "paths"), EXAMPLES)
def test_the_fault_is_caught_at_its_line_and_the_cure_is_ok(
    warm_python, name, world, verdict, culprits, waiter, options, paths
):
    lines = (FOLDER / name).read_text().splitlines()
    (marked,) = [number for number, line in enumerate(lines, 1) if line.endswith("# the hang")]

    faulty = rankcast.check(program=FOLDER / name, world=world, python=warm_python)
    assert (faulty["verdict"], faulty["culprit_ranks"]) == (verdict, culprits)
    (state,) = [wait["state"] for wait in faulty["explanation"]["waits"] if waiter in wait["ranks"]]
    assert re.search(rf"\({name}:{marked}\b", state)
    assert [choice["value"] for choice in faulty["program"]["choices"] if choice["option"] > 0] == options
    assert all(option in faulty["findings"][0]["message"] for option in options)

    fixed = rankcast.check(program=FOLDER / name, world=world, argument=["--fixed"], python=warm_python)
    assert (fixed["verdict"], fixed["findings"]) == ("ok", [])
    assert (fixed["program"]["runs"], fixed["program"]["are_all"]) == (paths, True)


def test_the_manual_shows_what_the_program_prints():
    runner = Path(__file__).parents[2] / "docs" / "run_commands.py"
    subprocess.run([sys.executable, runner, shutil.which("rankcast"), "--only=torch"], check=True)
