import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import rankcast

START = """\
import os, sys, time
import torch
import torch.distributed as dist
import rankcast
rank = int(os.environ["RANK"])
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
small, large = torch.ones(4, device="cuda"), torch.ones(2_000_000, device="cuda")
"""
MAIN = """\
import multiprocessing, os, sys, threading, time
import torch
import torch.distributed as dist
import rankcast
spawn = multiprocessing.get_context("spawn")
def join(rank, size=2):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", "tcp://127.0.0.1:29611", rank=rank, world_size=size)
    return torch.ones(4, device="cuda")
"""
"""The start of a script that starts its own ranks."""


class Script:
    """A start and a body, in a file named job.py."""

    def __init__(self, folder, start, body, python):
        self.text = start + textwrap.dedent(body)
        self.path = folder / "job.py"
        self.path.write_text(self.text)
        self.python = python

    def check(self, world=2, **flags):
        return rankcast.check(program=self.path, world=world, **{"python": self.python} | flags)

    def at(self, words):
        (number,) = [number for number, line in enumerate(self.text.splitlines(), 1) if words in line]
        return f"job.py:{number}"


@pytest.fixture(scope="session")
def warm_python(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("warm"), Path(__file__).with_name("warm_python.py")
    (python := folder / "python").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -S "{program}" "{folder}/s" "$@"\n'
    )
    python.chmod(0o700)
    with subprocess.Popen([sys.executable, program, "serve", folder / "s"], stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        yield python
        server.kill()


@pytest.fixture
def script(tmp_path, warm_python):
    return lambda body: Script(tmp_path, START, body, warm_python)


@pytest.fixture
def main_script(tmp_path, warm_python):
    return lambda body: Script(tmp_path, MAIN, body, warm_python)
