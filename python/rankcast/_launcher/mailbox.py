"""Keeps the values that calls have posted until all who need them have had them."""

from collections.abc import Hashable
from dataclasses import dataclass

from rankcast._launcher.events import Post
from rankcast._launcher.records import Process, Thread


@dataclass
class Parcel:
    payload: bytes
    readers: int
    clock: int


class Mailbox:
    def __init__(self) -> None:
        self._parcels: dict[Hashable, Parcel] = {}

    def post(self, post: Post, sender: Process) -> None:
        self._parcels[post.key] = Parcel(post.payload, post.readers, sender.clock)

    def collect(self, thread: Thread) -> list[bytes] | None:
        """None unless the thread needs values, and all have come."""
        if thread.need is None or not all(key in self._parcels for key in thread.need.keys):
            return None
        parcels = [self._parcels[key] for key in thread.need.keys]
        for key, parcel in zip(thread.need.keys, parcels, strict=True):
            thread.process.clock = max(thread.process.clock, parcel.clock)
            parcel.readers -= 1
            if parcel.readers == 0:
                del self._parcels[key]
        thread.handled = None
        return [parcel.payload for parcel in parcels]
