"""A process that the hub has forked: a copy of the script as torchrun would run it, or a child that one spawns."""

import atexit
import gc
import itertools
import multiprocessing.util
import os
import random
import reprlib
import runpy
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from rankcast import _choices
from rankcast._launcher import (
    blind_spots,
    children,
    distributed,
    endings,
    environment,
    numerics,
    parallelism,
    set_order,
    sources,
    tensors,
)
from rankcast._launcher.events import Choice, Ending, Imports, Lineage
from rankcast._launcher.gpu import cuda, graphs, memory, nccl, operators, triton_kernels
from rankcast._launcher.link import link, silence_output
from rankcast._launcher.paths import Path
from rankcast._launcher.placement import Devices
from rankcast._launcher.request import Request
from rankcast._launcher.waits import polling, processes, remote_calls, sockets, threads


def install_stand_ins() -> None:
    of_gpus = (tensors, numerics, cuda, memory, graphs, operators, triton_kernels, nccl)
    of_waits = (children, threads, processes, sockets, remote_calls, polling)
    for part in (*of_gpus, distributed, parallelism, blind_spots, set_order, *of_waits):
        part.install()


def follow(path: Path) -> None:
    made: dict[Lineage, int] = {}

    def choose(options: Sequence[Any]) -> int:
        if link.is_ahead:
            link.stop_ahead()
        number = made[link.lineage] = made.get(link.lineage, -1) + 1
        option = min(path.get((link.lineage, number), 0), len(options) - 1)
        link.record(Choice(option, len(options), reprlib.repr(options[option]), sources.here()))
        return option

    _choices.chooser = choose


def seed(number: int) -> None:
    """Processes draw different numbers, as separate ones would, and the same ones in every run."""
    random.seed(number)
    torch.default_generator.manual_seed(number)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(number)


def forget_exit_handlers() -> None:
    """PyTorch's take long and do nothing for the script. Those that end children and run finalizers do."""
    atexit._clear()
    atexit.register(vars(multiprocessing.util)["_exit_function"])
    setattr(weakref.finalize, "_registered_with_atexit", False)  # noqa: B010


def run_to_end(run: Callable[[], int]) -> NoReturn:
    preloaded = len(sys.modules)
    ending, status = Ending("ended", ""), 0
    with tensors.OnCpu():
        try:
            status = run()
        except BaseException as error:
            ending = endings.ending_after(error)
        if ending.kind == "ended":
            # What the interpreter does last may still make calls, and write the script's files.
            vars(threading)["_shutdown"]()
            atexit._run_exitfuncs()
            gc.collect()
    # Touching the earlier names would make this process copy their pages.
    newest = itertools.islice(reversed(sys.modules), max(0, len(sys.modules) - preloaded))
    link.tell(Imports([name for name in newest if name.startswith("torch.")]))
    if ending.kind != "ended":
        link.stop(ending)
    link.end_process(children.Family.ending or ending, status)


@dataclass
class Run:
    """What all processes of one run start from."""

    request: Request
    main: Callable[[], None]
    path: Path
    store_file: str
    port: int

    def _prepare(self) -> None:
        forget_exit_handlers()
        Devices.is_initialized, Devices.names_at_probe = False, None
        link.gpus_on_node = self.request.ranks_on_node
        distributed.start_job(self.store_file)
        follow(self.path)

    def run_copy(self, rank: int, ends: Sequence[int]) -> NoReturn:
        link.open((rank,), ends)
        if self.path:
            silence_output()
        if self.request.script:
            environment.take_place(rank, self.request, self.port)
        self._prepare()
        seed(rank)
        set_order.Hashing.is_reversed = rank % 2 == 1

        def run() -> int:
            self.main()
            return 0

        run_to_end(run)

    def run_spawned(self, lineage: Lineage, variables: dict[str, str], files: Sequence[int]) -> NoReturn:
        os.environ.clear()
        os.environ.update(variables)
        self._prepare()
        seed(hash(lineage) % 2**32)
        set_order.Hashing.is_reversed = (sum(lineage) + len(lineage)) % 2 == 0
        run_to_end(lambda: children.run_spawned(lineage, files))


def run_script(request: Request) -> None:
    sys.argv = [request.script, *request.arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(request.script))
    runpy.run_path(os.path.abspath(request.script), run_name="__main__")
