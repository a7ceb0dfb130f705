"""What the program is told of one run, beside the trace."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from rankcast._launcher.events import Coverage, Ending, Gpu, Note
from rankcast._launcher.numbering import Numbering
from rankcast._launcher.paths import MadeChoice, Path
from rankcast._launcher.records import Job, Process
from rankcast._launcher.standstill import state_of
from rankcast._launcher.trace import launches_in, trace_text

MOST_FINDINGS = 8
SHARED_GPU_FIX = "give each rank a GPU of its own with torch.cuda.set_device, in every thread that makes calls"


def subject_of(ranks: list[int], numbering: Numbering) -> str:
    if ranks[-1] >= numbering.world:
        names = [
            f"rank {rank}" if rank < numbering.world else f"process {numbering.processes[rank].name!r}"
            for rank in ranks
        ]
        return "P" + names[0][1:] if len(ranks) == 1 else f"Each of {', '.join(names)}"
    runs = [
        [rank for _, rank in run] for _, run in itertools.groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])
    ]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"Rank {listed}" if len(ranks) == 1 else f"Each of ranks {listed}"


def findings_of(notes: Iterable[tuple[Process, Note]], numbering: Numbering) -> list[dict[str, object]]:
    """Processes whose notes have the same first line share a finding."""
    alike: dict[tuple[str, str], dict[int, Note]] = defaultdict(dict)
    for process, note in sorted(notes, key=lambda pair: numbering.numbers[pair[0]]):
        alike[note.finding_id, note.what.partition("\n")[0]].setdefault(numbering.numbers[process], note)
    findings: list[dict[str, object]] = []
    for by_rank in list(alike.values())[:MOST_FINDINGS]:
        ranks, note = list(by_rank), next(iter(by_rank.values()))
        first, *rest = note.what.split("\n")
        lines = [f"{subject_of(ranks, numbering)} {first}.", *(f"  {line}" for line in rest)]
        findings.append({"id": note.finding_id, "ranks": ranks, "lines": lines, "fix": note.fix})
    return findings


def note_name_clashes(job: Job) -> None:
    """PyTorch names groups by counting them, and ranks find their partners in the store under that name."""
    members: dict[Hashable, tuple[int, ...]] = {}
    fix = "have every rank call new_group for every group, in one order, or pass use_local_synchronization=True"
    for thread in job.threads():
        for launch in launches_in(thread.operations):
            group = launch.communicator
            if members.setdefault((group.job, group.identity), group.ranks) != group.ranks:
                what = f"uses a group at {launch.at} whose number other ranks have given to another group"
                thread.process.notes.append(Note("group-name-clash", what, fix))
                return


def shared_gpus(job: Job, ranks_on_node: int) -> Iterator[tuple[Process, Note]]:
    """NCCL refuses a communicator that has one GPU twice."""
    users: dict[Hashable, dict[Process, tuple[Gpu, str]]] = defaultdict(dict)
    for thread in job.threads():
        for launch in launches_in(thread.operations):
            if launch.gpu is not None:
                node = thread.process.lineage[0] // ranks_on_node
                sharers = users[launch.communicator, node, launch.gpu.name]
                if thread.process not in sharers or launch.gpu.is_certain > sharers[thread.process][0].is_certain:
                    sharers[thread.process] = (launch.gpu, launch.at)
    for sharers in (sharers for sharers in users.values() if len(sharers) > 1):
        is_certain = all(gpu.is_certain for gpu, _ in sharers.values())
        for process, (gpu, at) in sharers.items():
            verb = "calls" if is_certain else "may call"
            what = (
                f"{verb} NCCL at {at} from GPU {gpu.name}, as another rank of that group does, which NCCL refuses"
            )
            yield process, Note("shared-gpu", what, SHARED_GPU_FIX, is_doubt=not is_certain)


def failures_in(job: Job) -> Iterator[tuple[Process, Note]]:
    """Also turns into cuts the failures that say nothing of the script."""
    callers = [thread for thread in job.threads() if thread.has_called or thread.handled]
    # Where only some ranks are stuck in an exception's handler, that exception is the cause.
    if len({thread.handled and thread.handled.how for thread in callers}) > 1:
        for thread in (thread for thread in callers if thread.handled and thread not in job.failures):
            thread.ending = thread.handled
            job.failures.append(thread)
    doubtful = {
        process.lineage[0] for process in job.processes.values() if any(note.is_doubt for note in process.notes)
    }
    first_of_copy: dict[int, Ending] = {}
    for thread in job.failures:
        ending, copy = thread.ending, thread.process.lineage[0]
        if ending is None or ending.kind != "failed":
            continue
        # After what cannot be done here it may well not fail on a GPU. After a relative's death it fails of that.
        first = first_of_copy.setdefault(copy, ending)
        if copy in doubtful or (ending is not first and not first.traceback):
            thread.ending = Ending("cut", ending.how)
        else:
            yield (
                thread.process,
                Note("rank-failed", "\n".join([ending.how, *ending.traceback]), ending.fix, False),
            )


def cut_stopped_processes(job: Job) -> None:
    """One that was stopped by a signal might have been about to make the call that another still waits in."""
    if any(thread.need is not None for thread in job.threads()):
        for process in job.processes.values():
            if process.was_stopped and process.joins and state_of(process.main).kind != "stuck":
                process.main.ending = Ending("cut", "was stopped by a signal from the job")


def note_missed_choices(job: Job, path: Path, choices: list[MadeChoice]) -> None:
    taken = {(made.rank, made.number): made.choice.option for made in choices}
    fix = "let nothing but rankcast.choose differ from run to run: not the time, nor a file that a run leaves"
    for place, option in path.items():
        if taken.get(place) != option:
            process = job.processes.get(place[0], job.processes[0,])
            process.notes.append(Note("not-repeatable", "did not come to the same choices when run again", fix))


def note_lack_of_groups(job: Job) -> None:
    processes = job.processes.values()
    if not any(process.joins for process in processes) and all(process.has_ended for process in processes):
        fix = "give the script that makes the calls, with the arguments that make it run on several GPUs"
        for process in (process for process in processes if len(process.lineage) == 1):
            process.notes.append(Note("no-process-group", "ended without calling init_process_group", fix))


def choices_in(job: Job) -> list[MadeChoice]:
    return sorted(
        MadeChoice(clock, process.lineage, number, choice)
        for process in job.processes.values()
        for number, (clock, choice) in enumerate(process.choices)
    )


def coverage_sentences(coverage: Collection[Coverage], has_run: bool) -> list[str]:
    details: dict[str, set[str]] = defaultdict(set)
    reached = {entry.detail for entry in coverage if entry.has_run} - {""}
    for entry in (
        entry for entry in coverage if entry.has_run == has_run and (has_run or entry.detail not in reached)
    ):
        details[entry.part] |= {entry.detail} - {""}
    return [f"{part}: {', '.join(sorted(names))}." if names else f"{part}." for part, names in details.items()]


def report_of(job: Job, path: Path, choices: list[MadeChoice], ranks_on_node: int) -> dict[str, object]:
    numbering = Numbering(job)
    note_name_clashes(job)
    cut_stopped_processes(job)
    failures = list(failures_in(job))
    if not failures:
        note_lack_of_groups(job)
    note_missed_choices(job, path, choices)
    notes = [(process, note) for process in job.processes.values() for note in process.notes]
    for process, note in shared_gpus(job, ranks_on_node):
        (notes if note.is_doubt else failures).append((process, note))
    return {
        "trace": trace_text(job, numbering),
        "choices": [
            {"rank": numbering.numbers[job.processes[made.rank]], **made.choice._asdict()} for made in choices
        ],
        "failed_ranks": sorted({numbering.numbers[process] for process, _ in failures}),
        "failures": findings_of(failures, numbering),
        "doubts": findings_of([pair for pair in notes if pair[1].is_doubt], numbering),
        "warnings": findings_of([pair for pair in notes if not pair[1].is_doubt], numbering),
    }
