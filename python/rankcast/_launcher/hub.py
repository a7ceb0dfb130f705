"""One run of a script: starts its processes, hands values between them, and stops as soon as none can go on."""

import contextlib
import functools
import math
import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from typing import Any

from rankcast._launcher import events, last_states
from rankcast._launcher.contact import Contact
from rankcast._launcher.events import SHARED_MEMORY, Ending, Note, Waiter
from rankcast._launcher.line import Line, close_all, line_ends
from rankcast._launcher.mailbox import Mailbox
from rankcast._launcher.processes import GroupLeader, open_files, stop_signals
from rankcast._launcher.rank import Run
from rankcast._launcher.records import Job, Process, Thread
from rankcast._launcher.standstill import GRACE_SECONDS, Standstill, order_unseen_waits, state_of

MOST_OPERATIONS = 200_000
SURVEY_SECONDS = 0.1
AHEAD_SECONDS = 15.0
UNSEEN_WAIT_SECONDS = 5.0


class Hub:
    def __init__(self, run: Run, cleanup: contextlib.ExitStack) -> None:
        self.job = Job()
        self.was_cut_short = False
        self._run = run
        self._cleanup = cleanup
        self._shared_files = open_files()
        self._contacts: dict[Process, Contact] = {}
        self._deadline = time.monotonic() + run.request.max_seconds
        self._is_winding_up = False
        self._has_given_up = False
        self._losses = 0
        self._has_all_copies = not run.request.script
        self._mailbox = Mailbox()
        self._polls_end: float | None = None
        self._next_survey = time.monotonic() + SURVEY_SECONDS
        self._standstill = Standstill(self.job)
        cleanup.callback(self._release)

    def run(self) -> None:
        self._start_copy(0)
        while time.monotonic() < self._deadline:
            live = self.job.live_threads()
            for thread in live:
                if (payloads := self._mailbox.collect(thread)) is not None:
                    self._answer(thread, payloads)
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
        self._contacts[thread.process].say(thread.number, self.job.seat(thread.process, join))
        if self.job.starts_own_ranks or join.is_torchruns or len(self.job.processes) == 1:
            self._start_other_copies()

    def _answer(self, thread: Thread, payloads: list[bytes] | None) -> None:
        thread.need = thread.state = None
        self._contacts[thread.process].say(thread.number, payloads)

    def _survey(self, live: list[Thread]) -> bool:
        """Acts on the answers to the last one. Returns whether the run is over."""
        self._next_survey = time.monotonic() + SURVEY_SECONDS
        for contact in self._contacts.values():
            contact.survey()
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
            for line in (contact.events, contact.words) if contact.surveyed_at else (contact.events,):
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
                contact.read_survey()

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
            elif not self.job.take_notice(process, event):
                self._take(process.threads[number], event)
        if not process.has_ended and sum(len(one.operations) for one in process.threads.values()) > MOST_OPERATIONS:
            process.notes.append(last_states.budget_note(process.main, f"passed {MOST_OPERATIONS:,} operations"))
            self.was_cut_short = True
            self._is_winding_up, self._deadline = True, 0

    def _take(self, thread: Thread, event: Any) -> None:
        process = thread.process
        thread.state = None
        if isinstance(event, events.Post):
            self._mailbox.post(event, process)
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
            self.job.add_operation(thread, event)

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
            self.job.add_operation(
                process.main, events.Sent(("end", process.lineage, events.MAIN_THREAD), time.monotonic_ns())
            )
            self._end_thread(process.main, ending)

    def _lose(self, contact: Contact) -> None:
        process = contact.process
        self._losses += 1
        status = contact.leader.reap() if contact.leader else None
        if not process.has_ended:
            self._read_kills()
            self._end_process(process, ending_with(status, process))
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
        for name in self.job.resources:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join("/dev/shm", os.path.basename(name)))


def ending_with(status: int | None, process: Process) -> Ending:
    """Of a process that has said nothing of its end. Only its parent learns the status of a fork."""
    if status == 0:
        return Ending("ended", "")
    how = "died" if status is None else f"left with status {status}"
    if status is not None and status < 0:
        how = f"was killed by {signal.Signals(-status).name}"
    return Ending("failed", f"{how}; {process.main.last_call()}")
