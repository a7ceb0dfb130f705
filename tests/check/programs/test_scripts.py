"""Whole scripts as authors of inference code write them. Each name has the verdict, and each docstring why."""

from pathlib import Path

import pytest

import rankcast

SCRIPTS = sorted(Path(__file__).with_name("verdicts").glob("*.py"))


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_the_verdict_in_its_name(warm_python, path):
    result = rankcast.check(program=path, world=2, python=warm_python)
    assert result["verdict"] == path.stem.rpartition(".")[2], result["findings"]
