"""Finds, for each wait that ended, the send that it waited for."""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple, cast

from rankcast._launcher.events import PERMITS, Channel, Received, Sent
from rankcast._launcher.records import Job, Thread

Place = tuple[Thread, int]
"""Of an operation."""


class Sending(NamedTuple):
    moment: int
    place: Place


def waits_among(receipts: list[tuple[Received, Place]]) -> Iterator[tuple[Received, Place]]:
    """Several threads may take a semaphore's permits in any order. One alone waits once the first are gone."""
    takings: dict[Channel, list[tuple[Received, Place]]] = defaultdict(list)
    for receipt, place in receipts:
        if receipt.channels and receipt.channels[0][0] == PERMITS:
            takings[receipt.channels[0]].append((receipt, place))
        else:
            yield receipt, place
    for channel, taken in takings.items():
        if len({thread for _, (thread, _) in taken}) == 1:
            yield from taken[cast(int, channel[-1]) :]


class Matching:
    def __init__(self, job: Job) -> None:
        self._other_ends = job.other_ends
        self._sendings: dict[tuple[Channel, int], list[Sending]] = defaultdict(list)
        self._taken: dict[Hashable, int] = defaultdict(int)
        receipts: list[tuple[Received, Place]] = []
        for thread in job.threads():
            for index, op in enumerate(thread.operations):
                if isinstance(op, Sent):
                    self._sendings[op.channel, op.digest].append(Sending(op.moment, (thread, index)))
                elif isinstance(op, Received):
                    receipts.append((op, (thread, index)))
        for sendings in self._sendings.values():
            sendings.sort(key=lambda sending: sending.moment)
        self.causes: dict[Place, list[Place]] = {}
        latest: dict[tuple[Thread, Thread], int] = {}
        for receipt, place in sorted(waits_among(receipts), key=lambda entry: entry[0].moment):
            for sender, index in self._causes_of(receipt):
                # What the thread already comes after needs no second signal.
                if sender is not place[0] and index > latest.get((place[0], sender), -1):
                    latest[place[0], sender] = index
                    self.causes.setdefault(place, []).append((sender, index))

    def _causes_of(self, receipt: Received) -> list[Place]:
        """Each was sent before the wait ended, so the run itself shows that the signals have no cycle."""
        offers: list[tuple[Sending, Hashable]] = []
        for channel in receipt.channels:
            key = (self._other_ends.get(channel, channel), receipt.digest)
            sendings = self._sendings.get(key, [])
            # The hub notes a process's end when it hears of it, which may be after its parent has.
            end = (
                len(sendings)
                if channel[0] == "end"
                else bisect.bisect_right(sendings, receipt.moment, key=lambda one: one.moment)
            )
            if receipt.which == "latest":
                return [one.place for one in sendings[max(0, end - 1) : end]]
            if receipt.which == "all":
                return list({one.place[0]: one.place for one in sendings[:end]}.values())
            if receipt.which == "each":
                return self._next_of_each(sendings[:end], (key, receipt.reader))
            if (taken := self._taken[key, receipt.reader]) < end:
                offers.append((sendings[taken], (key, receipt.reader)))
        if not offers:
            return []
        oldest, counter = min(offers, key=lambda offer: offer[0].moment)
        self._taken[counter] += 1
        return [oldest.place]

    def _next_of_each(self, sendings: list[Sending], counter: Hashable) -> list[Place]:
        by_sender: dict[Thread, list[Place]] = defaultdict(list)
        for sending in sendings:
            by_sender[sending.place[0]].append(sending.place)
        rounds = self._taken[counter]
        self._taken[counter] += 1
        return [places[rounds] for places in by_sender.values() if rounds < len(places)]
