"""Writes what processes did as an operation trace (docs/operation-traces.md), on the streams that PyTorch uses."""

import collections
import json
from collections.abc import Hashable, Iterable, Iterator

from rankcast._launcher.events import (
    Bracket,
    Capture,
    Communicator,
    Ending,
    Launch,
    Mark,
    Operation,
    Received,
    Replay,
    Sync,
    Wait,
)
from rankcast._launcher.numbering import Numbering
from rankcast._launcher.records import Job, Process, Thread
from rankcast._launcher.signals import Matching, Place

Line = dict[str, object]


def launches_in(operations: Iterable[Operation]) -> Iterator[Launch]:
    for op in operations:
        if isinstance(op, Capture):
            yield from launches_in(op.operations)
        elif isinstance(op, Launch):
            yield op


def unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "+"
    taken.add(name)
    return name


class Names:
    """Of what processes share."""

    def __init__(self, job: Job, numbering: Numbering) -> None:
        self.numbering = numbering
        self.communicators: dict[Communicator, str] = {}
        self.graphs: dict[tuple[Process, int], str] = {}
        self.causes = Matching(job).causes
        causes = dict.fromkeys(cause for causes in self.causes.values() for cause in causes)
        self.signals = {cause: number for number, cause in enumerate(causes)}
        taken = {"world"}
        for process in numbering.processes:
            for thread in process.threads.values():
                for launch in launches_in(thread.operations):
                    self._name_communicator(launch.communicator, taken)
        first_captures: dict[Hashable, str] = {}
        for process in numbering.processes:
            self._name_graphs(process, first_captures)

    def ranks_of(self, group: Communicator) -> list[int]:
        return sorted(self.numbering.number_of(group.job, rank) for rank in group.ranks)

    def _name_communicator(self, group: Communicator, taken: set[str]) -> None:
        if group in self.communicators:
            return
        # A trace's own `world` has all the ranks, and runs on their GPUs.
        is_whole = not group.is_by_hosts and self.ranks_of(group) == list(range(self.numbering.world))
        is_world = group.label == "world" and is_whole and "world" not in self.communicators.values()
        self.communicators[group] = "world" if is_world else unused_name(group.label, taken)

    def _name_graphs(self, process: Process, first_captures: dict[Hashable, str]) -> None:
        """Graphs are the same if they were captured together: their calls are equally far among captured ones."""
        counts: collections.Counter[Hashable] = collections.Counter()
        taken: set[str] = set()
        own = {join.job: join.rank for join in process.joins}
        for capture in (
            op for thread in process.threads.values() for op in thread.operations if isinstance(op, Capture)
        ):
            places = []
            for launch in launches_in(capture.operations):
                for call in launch.calls:
                    pair = (own[launch.communicator.job], call.peer)
                    series = (
                        launch.communicator,
                        (pair if call.op == "send" else pair[::-1]) if call.is_transfer else None,
                    )
                    counts[series] += 1
                    places.append((series, counts[series]))
            known = (first_captures[place] for place in places if place in first_captures)
            name = unused_name(next(known, str(len(set(self.graphs.values())) + 1)), taken)
            self.graphs[process, capture.graph] = name
            for place in places:
                first_captures.setdefault(place, name)


class ThreadWriter:
    def __init__(self, thread: Thread, names: Names, shared: dict[int, str]) -> None:
        """`shared` has the lanes of what one thread starts and another waits for."""
        self.thread = thread
        self.operations = thread.operations
        self.names = names
        self.shared = shared
        self.suffix = f" of thread {thread.number}" if thread.number else ""
        self.last_waits = {op.number: place for place, op in enumerate(self.operations) if isinstance(op, Wait)}
        # The explorer's states grow with the names that a rank has ever used, so they are used again.
        self.lanes = dict(shared)
        self.free_lanes: dict[str, list[str]] = {"event": [], "host": []}
        self.lanes_made = 0

    def take_lane(self, kind: str, number: int) -> str:
        if number not in self.shared:
            self.lanes_made += not self.free_lanes[kind]
            free = self.free_lanes[kind]
            self.lanes[number] = free.pop() if free else f"{kind} {self.lanes_made}{self.suffix}"
        return self.lanes[number]

    def lines(self) -> Iterator[Line]:
        for place, op in enumerate(self.operations):
            if isinstance(op, Launch):
                yield from self.launch(op, place)
            elif isinstance(op, Mark) and (op.number in self.last_waits or op.number in self.shared):
                yield {"op": "event_record", "event": self.take_lane("event", op.number), "stream": op.stream}
            elif isinstance(op, Wait) and op.number in self.lanes:
                yield from self.wait(op, place)
            elif isinstance(op, Sync | Bracket):
                yield plain_line(op)
            elif isinstance(op, Capture):
                yield from self.capture(op)
            elif isinstance(op, Replay):
                yield {
                    "op": "graph_launch",
                    "graph": self.names.graphs[self.thread.process, op.graph],
                    "stream": op.stream,
                }
            else:
                yield from self.signals((self.thread, place))

    def signals(self, place: Place) -> Iterator[Line]:
        op = self.operations[place[1]]
        if place in self.names.signals:
            yield {"op": "signal", "name": self.names.signals[place]}
        for cause in self.names.causes.get(place, []):
            assert isinstance(op, Received)
            yield {"op": "await", "name": self.names.signals[cause], "what": op.what, "at": op.at}

    def capture(self, capture: Capture) -> Iterator[Line]:
        yield {"op": "capture_begin", "graph": self.names.graphs[self.thread.process, capture.graph]}
        for op in capture.operations:
            yield from self.calls(op, op.stream) if isinstance(op, Launch) else [plain_line(op)]
        yield {"op": "capture_end"}

    def launch(self, launch: Launch, place: int) -> Iterator[Line]:
        last_wait = self.last_waits.get(launch.number)
        is_shared = launch.number in self.shared
        at_once = self.operations[place + 1] if last_wait == place + 1 and not is_shared else None
        if launch.communicator.is_by_hosts:
            yield from self.calls(launch, self.take_lane("host", launch.number))
        elif launch.is_direct or at_once in (Wait(launch.number, launch.stream), Wait(launch.number, None)):
            yield from self.calls(launch, launch.stream)
            if at_once == Wait(launch.number, None):
                yield {"op": "sync", "stream": launch.stream}
        else:
            own_stream = f"of {self.names.communicators[launch.communicator]}"
            yield {"op": "event_record", "event": f"launch{self.suffix}", "stream": launch.stream}
            yield {"op": "event_wait", "event": f"launch{self.suffix}", "stream": own_stream}
            yield from self.calls(launch, own_stream)
            if last_wait is not None or is_shared:
                yield {"op": "event_record", "event": self.take_lane("event", launch.number), "stream": own_stream}

    def calls(self, launch: Launch, stream: str) -> Iterator[Line]:
        group = launch.communicator
        if len(launch.calls) > 1:
            yield {"op": "group_start"}
        for call in launch.calls:
            yield {
                "op": call.op,
                "comm": self.names.communicators[group],
                "peer" if call.is_transfer else "root": None
                if call.peer is None
                else self.names.numbering.number_of(group.job, call.peer),
                "count": call.count_values,
                "dtype": call.dtype,
                "reduction": call.reduction,
                "stream": stream,
                "at": launch.at,
            }
        if len(launch.calls) > 1:
            yield {"op": "group_end"}

    def wait(self, wait: Wait, place: int) -> Iterator[Line]:
        lane = self.lanes[wait.number]
        kind = lane.split()[0]
        if kind == "host":
            yield {"op": "sync", "stream": lane}
        else:
            yield {"op": "event_wait", "event": lane, "stream": wait.stream or f"host's waits{self.suffix}"}
            if wait.stream is None:
                yield {"op": "sync", "stream": f"host's waits{self.suffix}"}
        if self.last_waits[wait.number] == place and wait.number not in self.shared:
            self.free_lanes[kind].append(lane)

    def last_lines(self, ending: Ending | None) -> Iterator[Line]:
        thread, numbers = self.thread, self.names.numbering.numbers
        if thread.blocked_by is not None and thread.state is not None:
            peers = sorted(numbers[process] for process in thread.blocked_by)
            yield {"op": "await", "name": "never", "what": thread.state.what, "peers": peers, "at": thread.state.at}
            yield {"op": "cut", "at": thread.state.at}
        elif ending is not None and (ending.kind == "cut" or thread is thread.process.main):
            yield {"op": "cut" if ending.kind == "cut" else "exit", "at": ending.how}


def plain_line(op: Sync | Bracket) -> Line:
    return {"op": "sync", "stream": op.stream, "at": op.at} if isinstance(op, Sync) else {"op": op.op}


def shared_lanes(process: Process) -> dict[int, str]:
    waiters: dict[int, set[Thread]] = collections.defaultdict(set)
    for thread in process.threads.values():
        for wait in (op for op in thread.operations if isinstance(op, Wait)):
            waiters[wait.number].add(thread)
    return {
        op.number: f"{'host' if isinstance(op, Launch) and op.communicator.is_by_hosts else 'event'} #{op.number}"
        for thread in process.threads.values()
        for op in thread.operations
        if isinstance(op, Launch | Mark) and waiters[op.number] - {thread}
    }


def trace_text(job: Job, numbering: Numbering) -> str:
    names = Names(job, numbering)
    lines: list[Line] = [{"world": numbering.world, "version": 2, "helpers": numbering.helper_names() or None}]
    for group, name in names.communicators.items():
        lines.append(
            {"comm": name, "ranks": names.ranks_of(group), "lazy": group.is_lazy, "host": group.is_by_hosts}
        )
    for rank, process in enumerate(numbering.processes):
        shared, taken = shared_lanes(process), {""}
        for thread in process.threads.values():
            writer = ThreadWriter(thread, names, shared)
            start: Line = {"rank": rank, "thread": unused_name(thread.name, taken) if thread.number else None}
            lines += (start | line for line in (*writer.lines(), *writer.last_lines(thread.ending)))
    return "".join(
        json.dumps({key: value for key, value in line.items() if value is not None}, ensure_ascii=False) + "\n"
        for line in lines
    )
