"""One run of a script: starts its processes, hands values between them, and stops as soon as none can go on."""

import contextlib
import functools
import math
import os
import select
import signal
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from rankcast._launcher import events, last_states
from rankcast._launcher.events import SHARED_MEMORY, Channel, Ending, Event, Note, Waiter
from rankcast._launcher.line import Line, close_all, line_ends
from rankcast._launcher.processes import GroupLeader, open_files, stop_signals
from rankcast._launcher.rank import Run
from rankcast._launcher.records import Job, Process, Thread
from rankcast._launcher.standstill import GRACE_SECONDS, Standstill, state_of

MOST_OPERATIONS = 200_000
SURVEY_SECONDS = 0.1
AHEAD_SECONDS = 15.0
UNSEEN_WAIT_SECONDS = 5.0


@dataclass
class Parcel:
    payload: bytes
    readers: int
    clock: int


@dataclass
class Contact:
    """The hub's hold on a process that has not yet closed its lines."""

    process: Process
    events: Line
    words: Line
    leader: GroupLeader | None = None
    status_end: int | None = None
    """On which the parent of a spawn waits."""
    is_surveyed: bool = False

    def say(self, thread: int | None, answer: object) -> None:
        # If it has died, the next read says so.
        with contextlib.suppress(ConnectionError):
            self.words.send((thread, answer))

    def close(self) -> None:
        self.events.close()
        self.words.close()
        if self.status_end is not None:
            os.close(self.status_end)


class Hub:
    def __init__(self, run: Run, cleanup: contextlib.ExitStack) -> None:
        self.job = Job()
        self.was_cut_short = False
        self.torch_modules: dict[str, None] = {}
        self.coverage: dict[events.Coverage, None] = {}
        self._run = run
        self._cleanup = cleanup
        self._shared_files = open_files()
        self._contacts: dict[Process, Contact] = {}
        self._deadline = time.monotonic() + run.request.max_seconds
        self._is_winding_up = False
        self._has_given_up = False
        self._losses = 0
        self._has_all_copies = not run.request.script
        self._mailbox: dict[Hashable, Parcel] = {}
        self._channel_clocks: dict[Channel, int] = {}
        self._empty_seats: dict[Hashable, list[set[int]]] = {}
        self._resources: set[str] = set()
        self._polls_end: float | None = None
        self._next_survey = time.monotonic() + SURVEY_SECONDS
        self._standstill = Standstill(self.job)
        cleanup.callback(self._release)

    def run(self) -> None:
        self._start_copy(0)
        while time.monotonic() < self._deadline:
            live = self.job.live_threads()
            for thread in live:
                self._deliver(thread)
            if all(thread.need is not None for thread in live):
                if not (self._start_other_copies() or self._wake(live, math.inf) or self._run_ahead(live)):
                    break
            elif time.monotonic() >= self._next_survey and self._survey(live):
                break
            else:
                self._listen()
        is_out_of_time = time.monotonic() >= self._deadline and not self._is_winding_up
        self.was_cut_short |= is_out_of_time
        last_states.record(
            self.job,
            self._run.request.max_seconds if is_out_of_time else None,
            is_explained=self._is_winding_up or self._has_given_up,
        )

    def _fork(self, run: Callable[[], None], files: Sequence[int]) -> GroupLeader:
        with stop_signals(signal.SIG_BLOCK):
            leader = GroupLeader(run, self._shared_files | set(files))
            self._cleanup.callback(leader.end)
        close_all(files)
        return leader

    def _add(self, process: Process, ends: Sequence[int]) -> Contact:
        self.job.processes[process.lineage] = process
        contact = self._contacts[process] = Contact(process, Line(ends[0]), Line(ends[1]))
        return contact

    def _start_copy(self, rank: int) -> None:
        hubs_ends, own_ends = line_ends()
        contact = self._add(Process((rank,), "main" if rank == 0 else f"copy {rank}"), hubs_ends)
        contact.leader = self._fork(functools.partial(self._run.run_copy, rank, own_ends), own_ends)

    def _start_other_copies(self) -> bool:
        """The first runs alone until it shows whether it starts its node's ranks itself."""
        if self._has_all_copies:
            return False
        self._has_all_copies = True
        request = self._run.request
        step = request.ranks_on_node if self.job.starts_own_ranks else 1
        for rank in range(step, request.world, step):
            self._start_copy(rank)
        return step < request.world

    def _start_child(self, parent: Thread, child: events.NewProcess, files: list[int]) -> None:
        process = Process(child.lineage, child.name, child.is_daemon, clock=parent.process.clock)
        contact = self._add(process, files)
        if child.environment is None:
            process.excuse = parent.process.excuse
            process.channels = {channel for channel in parent.process.channels if channel == SHARED_MEMORY}
            return
        contact.status_end, *passed = files[2:]
        contact.leader = self._fork(
            functools.partial(self._run.run_spawned, child.lineage, child.environment, passed), passed
        )
        self._contacts[parent.process].say(parent.number, contact.leader.process_id)

    def _join(self, thread: Thread, join: events.Join) -> None:
        """It joins the first job at that address which still lacks this rank."""
        jobs = self._empty_seats.setdefault(join.job, [])
        turn = next((turn for turn, seats in enumerate(jobs) if join.rank in seats), len(jobs))
        if turn == len(jobs):
            jobs.append(set(range(join.size)))
        jobs[turn].remove(join.rank)
        thread.process.joins.append(join._replace(job=(join.job, turn)))
        self._contacts[thread.process].say(thread.number, turn)
        if self.job.starts_own_ranks or join.is_torchruns or len(self.job.processes) == 1:
            self._start_other_copies()

    def _answer(self, thread: Thread, payloads: list[bytes] | None) -> None:
        thread.need = thread.state = None
        self._contacts[thread.process].say(thread.number, payloads)

    def _deliver(self, thread: Thread) -> None:
        if thread.need is None or not all(key in self._mailbox for key in thread.need.keys):
            return
        parcels = [self._mailbox[key] for key in thread.need.keys]
        for key, parcel in zip(thread.need.keys, parcels, strict=True):
            thread.process.clock = max(thread.process.clock, parcel.clock)
            parcel.readers -= 1
            if parcel.readers == 0:
                del self._mailbox[key]
        thread.handled = None
        self._answer(thread, [parcel.payload for parcel in parcels])

    def _survey(self, live: list[Thread]) -> bool:
        """Acts on the answers to the last one. Returns whether the run is over."""
        self._next_survey = time.monotonic() + SURVEY_SECONDS
        for contact in self._contacts.values():
            if not contact.is_surveyed and any(thread.need is None for thread in contact.process.live_threads()):
                contact.is_surveyed = True
                contact.say(None, None)
        self._standstill.observe(self._has_given_up)
        seconds = self._standstill.seconds
        if seconds < SURVEY_SECONDS or (seconds > GRACE_SECONDS / 2 and self._start_other_copies()):
            return False
        return not self._wake(live, seconds) and seconds > self._standstill.patience and not self._run_ahead(live)

    def _wake(self, live: list[Thread], still_seconds: float) -> bool:
        """Lets those go on whom a real job might not hold. Then polls fail for a while."""

        def waiting_as(waiter: Waiter) -> list[Thread]:
            return [thread for thread in live if thread.need and thread.need.waiter == waiter]

        woken = waiting_as("deferrable")
        if not woken and (senders := waiting_as("buffer")):
            unseen = [one for one in live if not (one.need or one.is_background or state_of(one).channels)]
            if unseen and still_seconds < min(self._standstill.patience, UNSEEN_WAIT_SECONDS):
                return True
            order_unseen_waits(senders, unseen)
            woken = senders
        self._polls_end = self._polls_end or time.monotonic() + GRACE_SECONDS
        if not woken and time.monotonic() < self._polls_end:
            woken = waiting_as("poll")
        for thread in woken:
            self._answer(thread, None)
        return bool(woken)

    def _run_ahead(self, live: list[Thread]) -> bool:
        """Hosts that a GPU would not hold show what they would launch."""
        unheld = [thread for thread in live if thread.need and thread.need.waiter == "stream"]
        for thread in unheld:
            thread.is_ahead = True
            self._answer(thread, None)
            self._wind_up(AHEAD_SECONDS)
        return bool(unheld)

    def _wind_up(self, seconds: float = GRACE_SECONDS) -> None:
        self._is_winding_up = True
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def _listen(self) -> None:
        poll = select.poll()
        for contact in self._contacts.values():
            for line in (contact.events, contact.words) if contact.is_surveyed else (contact.events,):
                poll.register(line, select.POLLIN)
        seconds = max(0, min(self._deadline, self._next_survey) - time.monotonic())
        losses = self._losses
        ready = {descriptor for descriptor, _ in poll.poll(1000 * seconds)}
        for contact in list(self._contacts.values()):
            # The loss of a process has the other lines read, so they may no longer be ready.
            if self._losses != losses:
                return
            if contact.events.fileno() in ready:
                self._read_events(contact)
            elif contact.words.fileno() in ready:
                with contextlib.suppress(EOFError, OSError):
                    states, _ = contact.words.receive()
                    for thread in contact.process.live_threads():
                        thread.state = states.get(thread.number)
                contact.is_surveyed = False

    def _read_events(self, contact: Contact) -> None:
        process = contact.process
        try:
            batch, files = contact.events.receive()
        except (EOFError, OSError):
            self._lose(contact)
            return
        for number, event in batch:
            if isinstance(event, events.NewProcess):
                self._start_child(process.threads[number], event, files)
            elif isinstance(event, events.Join):
                self._join(process.threads[number], event)
            elif not self._take_notice(process, event):
                self._take(process.threads[number], event)
        if not process.has_ended and sum(len(one.operations) for one in process.threads.values()) > MOST_OPERATIONS:
            process.notes.append(last_states.budget_note(process.main, f"passed {MOST_OPERATIONS:,} operations"))
            self.was_cut_short = True
            self._is_winding_up, self._deadline = True, 0

    def _take_notice(self, process: Process, event: Event) -> bool:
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
            self.job.killed.add(event.process_id)
        elif isinstance(event, events.Holds):
            process.channels.add(event.channel)
        elif isinstance(event, events.PipeEnds):
            self.job.other_ends |= {event.first: event.second, event.second: event.first}
        elif isinstance(event, events.Resource):
            (self._resources.add if event.is_held else self._resources.discard)(event.file)
        elif isinstance(event, events.Coverage):
            self.coverage[event] = None
        else:
            return False
        return True

    def _take(self, thread: Thread, event: Any) -> None:
        process = thread.process
        thread.state = None
        if isinstance(event, events.Post):
            self._mailbox[event.key] = Parcel(event.payload, event.readers, process.clock)
            self._polls_end = None
            self._next_survey = time.monotonic() + SURVEY_SECONDS
        elif isinstance(event, events.Need):
            thread.need, thread.handled = event, event.handled
        elif isinstance(event, events.Choice):
            process.clock += 1
            process.choices.append((process.clock, event))
        elif isinstance(event, events.ThreadEnding):
            self._end_thread(thread, event.ending)
        elif isinstance(event, Ending):
            self._end_process(process, event)
        else:
            thread.operations.append(event)
            thread.has_called |= isinstance(event, events.Launch | events.Replay)
            if isinstance(event, events.Sent):
                self.job.senders.setdefault(event.channel, {})[thread] = None
                self._channel_clocks[event.channel] = max(process.clock, self._channel_clocks.get(event.channel, 0))
            for channel in event.channels if isinstance(event, events.Received) else ():
                process.clock = max(
                    process.clock, self._channel_clocks.get(self.job.other_ends.get(channel, channel), 0)
                )

    def _end_thread(self, thread: Thread, ending: Ending) -> None:
        thread.ending = ending._replace(how=ending.how or thread.last_call())
        self._has_given_up |= ending.kind == "cut" and not thread.is_ahead
        if ending.kind == "failed":
            self.job.failures.append(thread)
            self._start_other_copies()
            self._wind_up()

    def _end_process(self, process: Process, ending: Ending) -> None:
        process.has_ended = True
        if process.process_id in self.job.killed and not ending.traceback:
            process.was_stopped = True
            ending = Ending("ended", "was stopped by a signal from the job")
        elif ending.kind == "failed" and not ending.traceback and process.excuse is not None:
            process.notes.append(Note("unseen-call", f"{ending.how}, which may come of a stand-in", process.excuse))
            ending = Ending("cut", ending.how)
        if process.main.ending is None:
            process.main.operations.append(
                events.Sent(("end", process.lineage, events.MAIN_THREAD), time.monotonic_ns())
            )
            self._channel_clocks["end", process.lineage, events.MAIN_THREAD] = process.clock
            self._end_thread(process.main, ending)

    def _lose(self, contact: Contact) -> None:
        process = contact.process
        self._losses += 1
        status = contact.leader.reap() if contact.leader else None
        if not process.has_ended:
            self._read_kills()
            how = (
                "died"
                if status is None
                else f"was killed by {signal.Signals(-status).name}"
                if status < 0
                else f"left with status {status}"
            )
            self._end_process(
                process,
                Ending("ended", "") if status == 0 else Ending("failed", f"{how}; {process.main.last_call()}"),
            )
        if contact.status_end is not None:
            with contextlib.suppress(BrokenPipeError):
                os.write(contact.status_end, str(status).encode())
        self._contacts.pop(process).close()

    def _read_kills(self) -> None:
        """Word of a signal is sent before the signal, but may lie unread on another line."""
        for contact in list(self._contacts.values()):
            while contact.process in self._contacts and contact.events.has_data():
                self._read_events(contact)

    def _release(self) -> None:
        for contact in self._contacts.values():
            contact.close()
        for name in self._resources:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join("/dev/shm", os.path.basename(name)))


def order_unseen_waits(senders: list[Thread], unseen: list[Thread]) -> None:
    """These threads wait on something that is not followed, and only a buffered send can now end that."""
    for sender in senders if unseen else []:
        channel = ("unseen", id(sender), len(sender.operations))
        sender.operations.append(events.Sent(channel, time.monotonic_ns()))
        for thread in unseen:
            state = state_of(thread)
            thread.operations.append(
                events.Received((channel,), "latest", time.monotonic_ns(), state.what, state.at)
            )
