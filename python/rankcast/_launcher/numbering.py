"""Gives each process its number in the trace: the ranks first, and then the helpers."""

from collections.abc import Hashable

from rankcast._launcher.events import Ending, Join, Launch, Note
from rankcast._launcher.records import Job, Process

Seat = tuple[Hashable, int]
"""A rank of one rendezvous."""


class Numbering:
    def __init__(self, job: Job) -> None:
        self.seats: dict[Seat, Process] = {}
        self._job = job
        self._joins: dict[Hashable, Join] = {}
        processes = sorted(job.processes.values(), key=lambda process: process.lineage)
        for process in processes:
            for join in process.joins:
                self._take_seat(process, join)
        for join in self._joins.values():
            self._fill_empty_seats(join)
        ranks = self._ranks()
        self.world = len(ranks)
        self.processes = list(dict.fromkeys([*ranks, *processes, *self.seats.values()]))
        self.numbers = {process: number for number, process in enumerate(self.processes)}

    def _take_seat(self, process: Process, join: Join) -> None:
        first = self._joins.setdefault(join.job, join)
        self.seats[join.job, join.rank] = process
        if first.size != join.size:
            what = (
                f"joins a group of {join.size} ranks at {join.at}, which another process takes to have {first.size}"
            )
            fix = "take both from RANK and WORLD_SIZE, as under torchrun, or change --world or --nodes"
            process.notes.append(Note("rank-clash", what, fix))
            # Its calls are left out, since they would be taken for the other's.
            for thread in process.threads.values():
                thread.operations.clear()
                thread.ending, thread.blocked_by = Ending("cut", what), None

    def _fill_empty_seats(self, join: Join) -> None:
        """A process that never came to the rendezvous is known by its place among the copies, or by elimination."""
        empty = [rank for rank in range(join.size) if (join.job, rank) not in self.seats]
        seated = {rank: process for (job, rank), process in self.seats.items() if job == join.job}
        everyone = sorted(self._job.processes.values(), key=lambda process: process.lineage)
        if not self._job.starts_own_ranks and all(process.lineage == (rank,) for rank, process in seated.items()):
            absent = [self._job.processes.get((rank,)) for rank in empty]
        else:
            depths = {len(process.lineage) for process in seated.values()} - {1} or {2}
            absent = [one for one in everyone if one not in seated.values() and len(one.lineage) in depths]
            absent = absent if len(absent) == len(empty) else [None] * len(empty)
        for rank, process in zip(empty, absent, strict=True):
            self.seats[join.job, rank] = process or self._stranger(rank, join, next(iter(seated.values())))

    def _stranger(self, rank: int, join: Join, host: Process) -> Process:
        stranger = Process((-1, len(self.seats)), f"rank {rank}", has_ended=True)
        stranger.main.ending = Ending("cut", "was not started")
        what = f"joins a group of {join.size} ranks at {join.at}, and not all of them were started"
        if not any(thread.ending and thread.ending.kind == "failed" for thread in self._job.threads()):
            host.notes.append(
                Note("rank-missing", what, "take its size from WORLD_SIZE, or change --world or --nodes")
            )
        return stranger

    def _ranks(self) -> list[Process]:
        """Those of a script that starts its own are the processes that use a GPU, if any does."""
        jobs = sorted(self._joins.values(), key=lambda join: (join.is_direct, -join.size))
        seated = list(dict.fromkeys(self.seats[join.job, rank] for join in jobs for rank in range(join.size)))
        if not self._job.starts_own_ranks:
            copies = [self._job.processes[lineage] for lineage in sorted(self._job.processes) if len(lineage) == 1]
            return list(dict.fromkeys([*copies, *seated]))
        on_gpus = self._jobs_on_gpus()
        with_gpus = {process for (job, _), process in self.seats.items() if job in on_gpus}
        return [process for process in seated if process in with_gpus] or seated

    def _jobs_on_gpus(self) -> set[Hashable]:
        launches = (op for thread in self._job.threads() for op in thread.operations if isinstance(op, Launch))
        return {launch.communicator.job for launch in launches if not launch.communicator.is_by_hosts}

    def number_of(self, job: Hashable, rank: int) -> int:
        return self.numbers[self.seats[job, rank]]

    def helper_names(self) -> list[str]:
        return [process.name for process in self.processes[self.world :]]
