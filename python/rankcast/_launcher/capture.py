"""The CUDA graph that a thread is capturing."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rankcast._launcher.events import Bracket, Launch, Sync


@dataclass
class Recording:
    operations: list[Launch | Bracket | Sync] = field(default_factory=list)
    """For the trace."""
    steps: list[Callable[[], object]] = field(default_factory=list)
    """What a replay does to compute the values again."""
    is_paused: bool = False
    """The host's own work, and ours, is no part of the graph."""


class _OfThread(threading.local):
    recording: Recording | None = None


capturing = _OfThread()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    recording = capturing.recording or Recording()
    was_paused, recording.is_paused = recording.is_paused, True
    try:
        yield
    finally:
        recording.is_paused = was_paused
