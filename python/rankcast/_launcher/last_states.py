"""Records where each thread stands when a run is over: waiting for others for good, or cut off."""

from rankcast._launcher.events import Ending, Note, Sync
from rankcast._launcher.records import Job, Process, Thread
from rankcast._launcher.standstill import behind, givers_of, state_of


def note_who_is_awaited(job: Job, is_out_of_time: bool) -> None:
    """Daemons that nothing waits for are left out."""
    roots = [thread for thread in job.live_threads() if not thread.is_background or thread is thread.process.main]
    for thread in behind(roots, job):
        state = state_of(thread)
        has_polled_long = state.kind == "restless" and bool(state.channels) and not is_out_of_time
        if (
            thread.need is None
            and (state.kind == "stuck" or has_polled_long)
            and (givers := givers_of(thread, job))
        ):
            processes: dict[Process, None] = dict.fromkeys(giver.process for giver in givers)
            thread.blocked_by = [one for one in processes if one is not thread.process] or [thread.process]


def budget_note(thread: Thread, how: str, other_fix: str = "") -> Note:
    return Note(
        "run-too-long", f"{how}; {thread.last_call()}", f"give it a smaller model and fewer steps{other_fix}"
    )


def explain_cut(thread: Thread, passed_seconds: float | None) -> None:
    state = state_of(thread)
    if passed_seconds is not None:
        place = f", on {state.what} at {state.at}" if state.kind in ("asleep", "restless") else ""
        how = f"was still running after {passed_seconds:g} s{place}"
        thread.process.notes.append(budget_note(thread, how, ", or raise --max-seconds"))
    elif state.kind in ("stuck", "restless"):
        what = f"waits on {state.what} at {state.at}, which nothing that rankcast follows could end"
        thread.process.notes.append(Note("unseen-wait", what, "have the script itself send that, and then stop"))


def record(job: Job, passed_seconds: float | None, is_explained: bool) -> None:
    """`passed_seconds` is the limit, if that ended the run. Otherwise its cause may be on record already."""
    is_out_of_time = passed_seconds is not None
    note_who_is_awaited(job, is_out_of_time)
    live = job.live_threads()
    # Unless all stand still, a thread that waits may only have been about to get what it waits for.
    is_moving = any(state_of(one).kind == "running" for one in live if not one.is_background)
    for thread in live:
        if is_out_of_time and is_moving:
            thread.blocked_by = None
        if thread.is_ahead and thread.blocked_by is None:
            thread.operations.append(Sync(None))
        if thread.need is not None:
            doing = {"poll": "polling", "future": "taking a future"}.get(thread.need.waiter, "waiting")
            thread.ending = Ending("cut", f"{doing} at {thread.need.at}")
        elif thread.blocked_by is None and (
            not thread.is_background or thread is thread.process.main or is_out_of_time
        ):
            thread.ending = Ending("cut", thread.last_call())
            if not is_explained and not thread.is_background:
                explain_cut(thread, passed_seconds)
