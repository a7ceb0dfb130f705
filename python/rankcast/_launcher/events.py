"""What the job's processes and the hub say to each other. `at` is a place in the script, in words."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Lineage = tuple[int, ...]
"""Names a process alike in every run: the script's copy, then which child of its parent each descendant is."""
Channel = tuple[Any, ...]
"""Anything but a call that one thread can wait on and another release. Its first item is its kind."""
Waiter = Literal["stream", "deferrable", "buffer", "host", "poll", "future"]
"""On GPUs only the `stream` would wait, or the `host` would; for a `poll` or a `future` it is not known. A
`deferrable` thread can go on until it uses the values. A `buffer` wait ends if sends are buffered."""
MAIN_THREAD = 0
PERMITS = "permits"
"""The kind of channel of a semaphore that starts with some. Their number is the channel's last part."""
SHARED_MEMORY: Channel = ("shared memory",)


@dataclass(frozen=True)
class Communicator:
    """Ranks that make equal ones can talk. Ranks that have numbered their groups differently cannot, as on GPUs."""

    job: Hashable
    """The rendezvous that its ranks are counted in."""
    identity: tuple[Hashable, ...]
    ranks: tuple[int, ...]
    is_by_hosts: bool
    label: str = field(compare=False)
    own_rank: int = field(compare=False)
    is_lazy: bool = field(default=False, compare=False)


class Call(NamedTuple):
    op: str
    count_values: int | None = None
    dtype: str | None = None
    peer: int | None = None
    """Or the root."""
    reduction: str | None = None

    @property
    def is_transfer(self) -> bool:
        return self.op in ("send", "recv")


class Launch(NamedTuple):
    """Calls that go as one kernel, after what is on `stream`. `number` stands for their end."""

    number: int
    communicator: Communicator
    calls: list[Call]
    stream: str
    at: str
    gpu: "Gpu | None" = None
    is_direct: bool = False
    """It runs on `stream` itself, as NCCL's own calls do."""


class Gpu(NamedTuple):
    name: str
    """Among its node's."""
    is_certain: bool = True


class Bracket(NamedTuple):
    op: Literal["group_start", "group_end"]


class Capture(NamedTuple):
    graph: int
    operations: "list[Launch | Bracket | Sync]"


class Replay(NamedTuple):
    graph: int
    stream: str


class Sent(NamedTuple):
    """`moment` is on the clock that all processes share."""

    channel: Channel
    moment: int
    digest: int = 0


class Received(NamedTuple):
    """A wait is over because of what was sent on one of `channels`.

    That is the oldest `message` that `reader` has not had, the `latest` one, the oldest from `each` sender, or
    `all` so far.
    """

    channels: tuple[Channel, ...]
    which: Literal["message", "latest", "each", "all"]
    moment: int
    what: str
    at: str
    digest: int = 0
    reader: Hashable = None


class Mark(NamedTuple):
    """`number` stands for the end of what is now on `stream`."""

    number: int
    stream: str


class Wait(NamedTuple):
    """`stream`, or else the host, waits for what `number` stands for."""

    number: int
    stream: str | None


class Sync(NamedTuple):
    """The host waits for `stream`, or else for the whole GPU."""

    stream: str | None
    at: str | None = None


class Choice(NamedTuple):
    option: int
    options: int
    value: str
    at: str


class Note(NamedTuple):
    """Something that the user must be told. A doubt rules out `ok`."""

    finding_id: str
    what: str
    fix: str
    is_doubt: bool = True


class Imports(NamedTuple):
    """Parts of PyTorch that a rank had to import itself."""

    modules: list[str]


class Ending(NamedTuple):
    """A rank is `cut` when it is not followed to its end."""

    kind: Literal["ended", "failed", "cut"]
    how: str
    traceback: tuple[str, ...] = ()
    fix: str = "mend that error; a rank that fails alone leaves the others waiting for it"


class OpaquePayload(bytes):
    """Values that depend on what this `kernel` would have computed."""

    kernel: str


class Post(NamedTuple):
    """Values for the `readers` ranks that will ask for `key`."""

    key: Hashable
    payload: bytes
    readers: int


class Need(NamedTuple):
    """A thread cannot go on until these keys have been posted."""

    keys: list[Hashable]
    waiter: Waiter
    at: str
    handled: Ending | None
    """The exception that it is handling, as in a `finally`."""


class Join(NamedTuple):
    job: Hashable
    rank: int
    size: int
    at: str
    is_direct: bool = False
    """The job is one communicator, and not torch.distributed's world."""
    is_torchruns: bool = False
    """The script has taken its rank from the variables that it was started with."""


class NewThread(NamedTuple):
    number: int
    name: str
    is_daemon: bool


class ThreadEnding(NamedTuple):
    ending: Ending


class NewProcess(NamedTuple):
    """It comes with the hub's ends of the process's two lines. For a spawn, the hub is to start it."""

    lineage: Lineage
    name: str
    is_daemon: bool
    environment: dict[str, str] | None = None
    """Of a spawn."""


class Excuse(NamedTuple):
    """The process runs stand-ins that can crash it, so a crash says nothing of the script."""

    fix: str


class Identity(NamedTuple):
    process_id: int


class Kill(NamedTuple):
    process_id: int


class Holds(NamedTuple):
    """The process could send on the channel."""

    channel: Channel


class PipeEnds(NamedTuple):
    """What is sent on either is received on the other."""

    first: Channel
    second: Channel


class Resource(NamedTuple):
    """A name in /dev/shm that must not outlive the run."""

    file: str
    is_held: bool


class Coverage(NamedTuple):
    """A part of an engine that ran, or that was replaced. Details of the same part are told together."""

    has_run: bool
    part: str
    detail: str = ""


class ThreadState(NamedTuple):
    """What a thread that is in no call does.

    It is `pausing` in a short wait, `restless` if it repeats one while something in it counts or reads a clock,
    `stuck` if only another thread can end its wait, and `asleep` in a call that is not followed.
    """

    kind: Literal["running", "pausing", "restless", "stuck", "asleep"]
    what: str = ""
    at: str = ""
    channels: tuple[Channel, ...] = ()
    """A sleep has none."""


Operation = Launch | Mark | Wait | Sync | Bracket | Capture | Replay | Sent | Received
Notice = Note | Imports | Excuse | Identity | Kill | Holds | PipeEnds | Resource | Coverage
Event = Operation | Notice | Choice | Post | Need | Join | NewThread | ThreadEnding | NewProcess | Ending
