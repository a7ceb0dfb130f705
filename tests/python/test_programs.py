"""What `check --program` does before it needs PyTorch, or without it. tests/check/programs has the rest."""

import itertools
import random
import subprocess
import sys

import pytest

import rankcast
from rankcast._launcher.events import Choice
from rankcast._launcher.paths import MadeChoice, Paths


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.py").write_text("import torch\n")
    return tmp_path / "job.py"


def test_without_pytorch_it_says_what_to_install(job, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('No module named torch')")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(rankcast.InputError, match="pip install torch"):
        patch.setenv("PYTHONPATH", tmp_path.as_posix(), prepend=":")
        rankcast.check(program=job, world=2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"world": None}, "--world: it is missing"),
        ({"world": 0}, "limit of 256"),
        ({"world": 3, "nodes": 2}, "divides --world"),
        ({"python": "/no/python"}, "cannot be run"),
        ({"python": "false"}, "ended before"),
        ({"trace": "calls.jsonl"}, "by itself"),
        ({"program": "absent.py"}, "absent.py cannot be read"),
        ({"program": "."}, "cannot be read"),
        ({"program": None, "trace": "calls.jsonl"}, "add --program"),
    ],
)
def test_bad_input_is_refused_with_its_cause(job, flags, cause):
    with pytest.raises(rankcast.InputError, match=cause):
        rankcast.check(**{"program": job, "world": 2} | flags)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"launch": None}, "no engine to run"),
        ({"launch": "python -m sglang.launch_server --model-path Qwen/Qwen3-8B"}, "only vLLM"),
        ({"tp": 4}, "--tp: the engine gets only the flags of its launch line"),
        ({"world": 2}, "by itself"),
        ({"launch": "vllm serve Qwen/Qwen3-8B --port $PORT"}, "PORT"),
        ({"launch": "vllm serve Qwen/Qwen3-8B -tp 8 -dp 64"}, "limit of 256"),
        ({}, "has no vLLM"),
    ],
)
def test_an_engine_that_cannot_be_run_is_refused_with_its_cause(flags, cause):
    with pytest.raises(rankcast.InputError, match=cause):
        rankcast.check(**{"launch": "vllm serve Qwen/Qwen3-8B", "run_engine": True} | flags)


@pytest.mark.parametrize("text", [b"x = 1\nif x\n", "x = 1\n".encode("utf-16"), b"x = 1\ny = '\xe9'\n"])
def test_a_script_that_python_cannot_read_is_bad_input(job, text):
    job.write_bytes(text)
    with pytest.raises(rankcast.InputError, match=r"job.py(:\d)? is not valid Python"):
        rankcast.check(program=job, world=2)


@pytest.mark.parametrize("flag", ["trace_output", "graph", "report", "csv"])
def test_no_result_takes_the_place_of_the_script(job, flag):
    with pytest.raises(rankcast.InputError, match="overwrite"):
        rankcast.check(program=job, world=2, **{flag: job})


def test_words_after_two_dashes_are_not_read_as_flags(job):
    job.write_text("if")
    words = [
        "rankcast",
        "check",
        "--python",
        sys.executable,
        "--program",
        job,
        "--world=2",
        "--",
        "--help",
        "",
        "--tp",
    ]
    assert "is not valid Python" in subprocess.run(words, capture_output=True, text=True).stderr


def test_outside_a_check_the_first_option_is_chosen():
    assert rankcast.choose(iter("ab")) == "a"
    with pytest.raises(ValueError, match="at least one"):
        rankcast.choose([])


def choices_of_made_up_script(seed, pick):
    """Two ranks in three rounds. How many options each has depends on all that it has heard of."""
    heard, clocks, made = [(), ()], [0, 0], []
    for turn in range(3):
        for rank in range(2):
            options = random.Random(f"{seed}{turn}{rank}{heard[rank]}").randrange(4)
            if options > 0:
                number = sum(one.rank == rank for one in made)
                option = pick(rank, number, options)
                clocks[rank] += 1
                heard[rank] += (option,)
                made.append(MadeChoice(clocks[rank], rank, number, Choice(option, options, "", "")))
        if random.Random(f"{seed}{turn}").random() < 0.5:
            heard[0], clocks[0] = heard[0] + heard[1], max(clocks)
    return made


@pytest.mark.parametrize("seed", range(20))
def test_every_path_through_the_choices_is_given_once_and_the_plainest_first(seed):
    expected = {
        tuple(choices_of_made_up_script(seed, lambda rank, number, options, at=at: at[rank * 3 + number] % options))
        for at in itertools.product(range(3), repeat=6)
    }
    paths, path, runs = Paths(), {}, []
    while path is not None:
        runs.append(tuple(choices_of_made_up_script(seed, lambda *place, at=path: at.get(place[:2], 0))))
        paths.branch(path, runs[-1])
        path = paths.next_path()
    assert sorted(runs) == sorted(expected)
    departures = [sum(made.choice.option > 0 for made in run) for run in runs]
    assert departures == sorted(departures)
