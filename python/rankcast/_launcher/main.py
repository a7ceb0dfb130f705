"""The launcher's process. For each line on its standard input, a socket, it answers with one run's report."""

import contextlib
import functools
import gc
import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

from rankcast._launcher import environment, preload
from rankcast._launcher.paths import Path, Paths
from rankcast._launcher.processes import stop_signals, stop_with_parent
from rankcast._launcher.request import Refusal, Request, read_request

if TYPE_CHECKING:
    from rankcast._launcher.hub import Hub

OWN_RANKS = "The script starts its own ranks, so it was run once for each node."


def free_port() -> int:
    """For a script that opens a store of its own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def run_once(request: Request, main: Callable[[], None], path: Path) -> "Hub":
    from rankcast._launcher.hub import Hub
    from rankcast._launcher.rank import Run

    with stop_signals(signal.SIG_BLOCK), contextlib.ExitStack() as cleanup:
        # It has no name in any folder, so no kill can leave it behind.
        store = os.memfd_create("rankcast-store")
        cleanup.callback(os.close, store)
        hub = Hub(Run(request, main, path, f"/proc/{os.getpid()}/fd/{store}", free_port()), cleanup)
        with stop_signals(signal.SIG_UNBLOCK):
            hub.run()
    return hub


@contextlib.contextmanager
def prepared(request: Request) -> Iterator[Callable[[], None]]:
    """Gives what the first process of each run does."""
    environment.hide_real_gpus({name: os.environ[name] for name in request.variables if name})
    if request.script:
        preload.parse_script(request.script)
    else:
        preload.require_engine()
    preload.import_torch()
    from rankcast._launcher import rank

    rank.install_stand_ins()
    if not request.script:
        from rankcast._launcher.engine.serve import prepared_engine

        with prepared_engine(request) as serve:
            yield serve
        return
    scripts = [
        request.script,
        *(word for word in request.arguments if word.endswith(".py") and os.path.isfile(word)),
    ]
    preload.import_modules(preload.torch_modules_of(scripts))
    yield functools.partial(rank.run_script, request)


def reports(request: Request) -> Generator[dict[str, object], None, None]:
    with prepared(request) as main:
        from rankcast._launcher import distributed, report

        paths = Paths()
        path: Path | None = {}
        while path is not None:
            gc.freeze()  # or each rank's collector would touch, and so copy, all of PyTorch
            hub = run_once(request, main, path)
            choices = report.choices_in(hub.job)
            answer = report.report_of(hub.job, path, choices, request.ranks_on_node)
            paths.branch(path, choices)
            path = paths.next_path()
            yield answer | {
                "torch_version": sys.modules["torch"].__version__,
                "assumptions": [
                    distributed.assumption(),
                    *[OWN_RANKS] * bool(request.script and hub.job.starts_own_ranks),
                ],
                "ran": report.coverage_sentences(hub.job.coverage, has_run=True),
                "replaced": report.coverage_sentences(hub.job.coverage, has_run=False),
                "was_cut_short": hub.was_cut_short,
                "has_more": path is not None,
            }
            if path is not None:
                preload.import_modules(hub.job.torch_modules)


def answer(channel: socket.socket, report: object) -> None:
    channel.sendall(json.dumps(report, ensure_ascii=False).encode(errors="replace") + b"\n")


def has_hung_up(channel: socket.socket) -> bool:
    poll = select.poll()
    poll.register(channel, select.POLLHUP)
    return bool(poll.poll(0))


def main() -> None:
    stop_with_parent()
    channel = socket.socket(fileno=os.dup(0))
    # A parent that died while Python was starting sent no signal, and may have left a request.
    if has_hung_up(channel):
        return
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    requests = channel.makefile("rb")
    for file in (requests, channel):
        os.register_at_fork(after_in_child=file.close)
    with contextlib.suppress(KeyboardInterrupt, ConnectionError):
        if line := requests.readline():
            try:
                with contextlib.closing(reports(read_request(line))) as runs:
                    while line:
                        answer(channel, next(runs))
                        line = requests.readline()
            except Refusal as refusal:
                answer(channel, refusal.report)
    # Taking PyTorch apart would cost a second.
    os._exit(0)
