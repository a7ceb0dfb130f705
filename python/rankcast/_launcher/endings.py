"""Says whose fault an exception is: the script's, or that of what this machine and the stand-ins lack."""

import traceback

from rankcast._launcher import blind_spots, opaque, sources
from rankcast._launcher.events import Ending, Note
from rankcast._launcher.link import link


class Blame:
    excuse: str | None = None
    """The fix to give, once stand-ins have made up so much that no error can be put down to the script."""


def doubt_after(error: BaseException, finding_id: str, what: str, fix: str) -> Ending:
    first, *rest = "".join(traceback.format_exception_only(error)).strip().splitlines()
    link.tell(Note(finding_id, "\n".join([f"{what} ({first})", *rest]), fix))
    return Ending("cut", f"{what} ({first})")


def ending_after(error: BaseException) -> Ending:
    if link.is_ahead:
        link.stop_ahead()
    at = sources.describe(reversed(list(traceback.walk_tb(error.__traceback__))))
    if isinstance(error, SystemExit):
        if error.code in (None, 0):
            return Ending("ended", f"called exit at {at}")
        # As torch.multiprocessing.spawn does for its function's exception.
        if error.__context__ is not None and at == sources.describe([]):
            return ending_after(error.__context__)
        return Ending("failed", f"called exit({error.code!r}) at {at}")
    if isinstance(error, ImportError) or "pip install" in str(error):
        fix = "install it, or name a Python that has it with --python"
        return doubt_after(error, "import-failed", f"cannot import a module here at {at}", fix)
    if Blame.excuse is not None:
        traceback.print_exception(error)
        return doubt_after(
            error, "unseen-call", f"raised an error that may come of a stand-in, at {at}", Blame.excuse
        )
    if opaque.Kernels.first is not None and isinstance(error, RuntimeError | IndexError):
        what = f"raised an error that may come of what {opaque.Kernels.first} did not compute, at {at}"
        return doubt_after(error, "unseen-call", what, opaque.FIX)
    if blind_spots.is_for_want_of_gpu(error):
        return doubt_after(error, "unseen-call", f"does what a CPU run cannot at {at}", blind_spots.KERNEL_FIX)
    return sources.failure_by(error)
