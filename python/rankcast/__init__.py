"""rankcast's commands as functions.

Each keyword argument is a flag of the command, with underscores for dashes: `plan(model=..., ttft_slo_ms=2000)`.
`rankcast COMMAND --help` lists them. A deployment that would hang or fail is a result; bad input is an exception.
"""

import os
import sys

from rankcast import _program
from rankcast._choices import choose
from rankcast._program import InputError
from rankcast._result import Result

__all__ = [
    "InputError",
    "Result",
    "calibrate",
    "check",
    "choose",
    "plan",
    "run",
    "simulate",
    "sweep",
    "topology",
    "validate",
]


def plan(**flags: object) -> Result:
    """Ranks a model's layouts on a cluster. See the table `layouts`."""
    return Result(_program.call("plan", flags))


def sweep(**flags: object) -> Result:
    """Finds the frontier of throughput against each user's speed. See the table `points`."""
    return Result(_program.call("sweep", flags))


def simulate(**flags: object) -> Result:
    """Predicts one deployment under one load."""
    return Result(_program.call("simulate", flags))


def check(**flags: object) -> Result:
    """Finds hangs and start-up failures. See the tables `findings` and `explanation.waits`.

    A `program` or an engine runs in this Python, unless `python` names another. A program's arguments are the
    list `argument`.
    """
    if (flags.get("program") is not None or flags.get("run_engine")) and flags.get("python") is None:
        flags["python"] = sys.executable
    return Result(_program.call("check", flags))


def run(**flags: object) -> Result:
    """Generates tokens with the real engine. See the table `outputs`."""
    return Result(_program.call("run", flags))


def calibrate(*files: str | os.PathLike[str], **flags: object) -> Result:
    """Fits a profile to `files`, or with `backend` to this host, and writes it to `output`. See `fits`."""
    return Result(_program.call("calibrate", flags, files))


def validate(**flags: object) -> Result:
    """Sets predictions beside real runs or a table of measurements. See the table `rows`."""
    return Result(_program.call("validate", flags))


def topology(**flags: object) -> Result:
    """Shows how `topology`, or else this machine, was understood."""
    return Result(_program.call("topology", flags))
