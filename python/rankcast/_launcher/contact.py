"""The hub's hold on a process that has not yet closed its lines."""

import contextlib
import os
import time
from dataclasses import dataclass

from rankcast._launcher.line import Line
from rankcast._launcher.processes import GroupLeader
from rankcast._launcher.records import Process

LATE_SECONDS = 1.0


@dataclass
class Contact:
    process: Process
    events: Line
    words: Line
    leader: GroupLeader | None = None
    status_end: int | None = None
    """On which the parent of a spawn waits."""
    surveyed_at: float | None = None
    """Until it answers."""

    def say(self, thread: int | None, answer: object) -> None:
        # If it has died, the next read says so.
        with contextlib.suppress(ConnectionError):
            self.words.send((thread, answer))

    def survey(self) -> None:
        if self.surveyed_at is None and any(thread.need is None for thread in self.process.live_threads()):
            self.surveyed_at = time.monotonic()
            self.say(None, None)
        elif self.surveyed_at is not None and time.monotonic() > self.surveyed_at + LATE_SECONDS:
            # One of its threads is busy in C, and holds the interpreter's lock.
            for thread in self.process.live_threads():
                thread.state = None

    def read_survey(self) -> None:
        self.surveyed_at = None
        with contextlib.suppress(EOFError, OSError):
            states, _ = self.words.receive()
            for thread in self.process.live_threads():
                thread.state = states.get(thread.number)

    def close(self) -> None:
        self.events.close()
        self.words.close()
        if self.status_end is not None:
            os.close(self.status_end)
