"""What the hub knows of each process of a run."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from rankcast._launcher import events
from rankcast._launcher.events import (
    MAIN_THREAD,
    Channel,
    Choice,
    Ending,
    Join,
    Launch,
    Lineage,
    Need,
    Note,
    Operation,
    ThreadState,
)


@dataclass(eq=False)
class Thread:
    process: "Process"
    number: int
    name: str
    is_daemon: bool
    operations: list[Operation] = field(default_factory=list)
    need: Need | None = None
    state: ThreadState | None = None
    """From the last survey, unless it has done something since."""
    handled: Ending | None = None
    """The exception under which it made a call that has not been answered."""
    ending: Ending | None = None
    has_called: bool = False
    is_ahead: bool = False
    blocked_by: "list[Process] | None" = None
    """Those that it was waiting for when the run ended."""

    @property
    def is_background(self) -> bool:
        """The job would end without waiting for it."""
        return (self.is_daemon and not self.has_called) or (self.process.is_daemon and not self.process.joins)

    def last_call(self) -> str:
        launch = next((op for op in reversed(self.operations) if isinstance(op, Launch)), None)
        return "made no call" if launch is None else f"last call at {launch.at}"


@dataclass(eq=False)
class Process:
    lineage: Lineage
    name: str
    is_daemon: bool = False
    process_id: int = 0
    threads: dict[int, Thread] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    channels: set[Channel] = field(default_factory=set)
    choices: list[tuple[int, Choice]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    excuse: str | None = None
    has_ended: bool = False
    was_stopped: bool = False
    clock: int = 0

    def __post_init__(self) -> None:
        self.main = self.threads[MAIN_THREAD] = Thread(self, MAIN_THREAD, "", is_daemon=False)

    def live_threads(self) -> Iterator[Thread]:
        return (thread for thread in self.threads.values() if thread.ending is None and not self.has_ended)


@dataclass
class Job:
    processes: dict[Lineage, Process] = field(default_factory=dict)
    other_ends: dict[Channel, Channel] = field(default_factory=dict)
    senders: dict[Channel, dict[Thread, None]] = field(default_factory=dict)
    failures: list[Thread] = field(default_factory=list)
    """In the order in which they came."""
    killed: set[int] = field(default_factory=set)
    """The ids of the processes to which another of the job has sent a signal."""
    resources: set[str] = field(default_factory=set)
    torch_modules: dict[str, None] = field(default_factory=dict)
    coverage: dict[events.Coverage, None] = field(default_factory=dict)
    _channel_clocks: dict[Channel, int] = field(default_factory=dict)
    _empty_seats: dict[Hashable, list[set[int]]] = field(default_factory=dict)

    def take_notice(self, process: Process, event: events.Event) -> bool:
        """False for an event that concerns one thread."""
        if isinstance(event, Note):
            process.notes.append(event)
        elif isinstance(event, events.Imports):
            self.torch_modules.update(dict.fromkeys(event.modules))
        elif isinstance(event, events.NewThread):
            process.threads[event.number] = Thread(process, *event)
        elif isinstance(event, events.Excuse):
            process.excuse = event.fix
        elif isinstance(event, events.Identity):
            process.process_id = event.process_id
        elif isinstance(event, events.Kill):
            self.killed.add(event.process_id)
        elif isinstance(event, events.Holds):
            process.channels.add(event.channel)
        elif isinstance(event, events.PipeEnds):
            self.other_ends |= {event.first: event.second, event.second: event.first}
        elif isinstance(event, events.Resource):
            (self.resources.add if event.is_held else self.resources.discard)(event.file)
        elif isinstance(event, events.Coverage):
            self.coverage[event] = None
        else:
            return False
        return True

    def add_operation(self, thread: Thread, operation: Operation) -> None:
        process, clocks = thread.process, self._channel_clocks
        thread.operations.append(operation)
        thread.has_called |= isinstance(operation, Launch | events.Replay)
        if isinstance(operation, events.Sent):
            self.senders.setdefault(operation.channel, {})[thread] = None
            clocks[operation.channel] = max(process.clock, clocks.get(operation.channel, 0))
        for channel in operation.channels if isinstance(operation, events.Received) else ():
            process.clock = max(process.clock, clocks.get(self.other_ends.get(channel, channel), 0))

    def seat(self, process: Process, join: Join) -> int:
        """It joins the first rendezvous at that address which still lacks this rank. Returns which that is."""
        turns = self._empty_seats.setdefault(join.job, [])
        turn = next((turn for turn, seats in enumerate(turns) if join.rank in seats), len(turns))
        if turn == len(turns):
            turns.append(set(range(join.size)))
        turns[turn].remove(join.rank)
        process.joins.append(join._replace(job=(join.job, turn)))
        return turn

    def live_threads(self) -> list[Thread]:
        return [thread for process in self.processes.values() for thread in process.live_threads()]

    def threads(self) -> list[Thread]:
        return [thread for process in self.processes.values() for thread in process.threads.values()]

    @property
    def starts_own_ranks(self) -> bool:
        return any(process.joins for process in self.processes.values() if len(process.lineage) > 1)
