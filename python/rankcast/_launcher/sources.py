"""Tells the script's frames from PyTorch's and ours, and names places in it."""

import ast
import contextlib
import functools
import gc
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType

import torch

from rankcast._launcher.events import Ending

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
STANDARD_FOLDER = sysconfig.get_path("stdlib") + os.sep
FUNCTION_CALLER = "/rankcast/_launcher/call_function.py"
"""It may be from another copy of this package."""
FIRST_FILE = os.path.join(os.path.dirname(__file__), "processes.py")
"""Of a process that the hub has forked. The frames beyond it are the hub's."""
MOST_CALLERS = 2
MOST_TRACEBACK_FRAMES = 6
DECORATORS = ("wrapper", "inner", "decorate_context", "forward", "apply", "handle_torch_function")


class Naming:
    wrappers = re.compile(r"^<|/zmq/")
    """The files whose lines tell less than their callers'."""
    library_callers: re.Pattern[str] | None = None
    """The installed files that are worth naming as callers. The user's own always are."""


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


@functools.cache
def is_scripts(file: str) -> bool:
    """The script's code, or that of a library other than PyTorch."""
    is_standard = file.startswith(("<frozen", STANDARD_FOLDER)) and not is_installed(file)
    return (
        not is_standard and not file.startswith((TORCH_FOLDER, OWN_FOLDER)) and not file.endswith(FUNCTION_CALLER)
    )


def is_users(file: str) -> bool:
    return is_scripts(file) and not is_installed(file)


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    """One can run a finalizer, and so let another thread in where Python expects none."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@functools.cache
def syntax_of(file: str) -> ast.Module:
    try:
        with open(file, "rb") as source:
            text = source.read()
        # Python 3.11 has one count of depth for all threads that build trees.
        with without_collections():
            return ast.parse(text)
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def script_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """From the innermost out, without those of code that has no file."""
    return (
        one for one in frames_from(frame) if is_scripts(one.f_code.co_filename) and one.f_code.co_filename[0] != "<"
    )


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None and frame.f_code.co_filename != FIRST_FILE:
        yield frame
        frame = frame.f_back


def calling_file() -> str:
    frame = sys._getframe(1)
    while frame.f_back is not None and (
        frame.f_code.co_filename.startswith((OWN_FOLDER, STANDARD_FOLDER + "ctypes"))
        or frame.f_code.co_name == "__torch_function__"
    ):
        frame = frame.f_back
    return frame.f_code.co_filename


def script_is_calling() -> bool:
    """PyTorch itself is told the truth, that this is a CPU. All other code is told that it has a GPU."""
    return is_scripts(calling_file())


@functools.cache
def short_name(file: str) -> str:
    roots = [os.path.abspath(root) + os.sep for root in sys.path]
    return file.removeprefix(max((root for root in roots if file.startswith(root)), key=len, default=""))


def describe(places: Iterable[tuple[FrameType, int]]) -> str:
    """`decode.py:14 from line 22 from serve.py:8`, given frames and their lines from the innermost out."""
    names: list[str] = []
    file = callee = ""
    callers = Naming.library_callers
    for frame, line in places:
        code = frame.f_code
        if not is_scripts(code.co_filename) or Naming.wrappers.search(code.co_filename):
            continue
        # The caller of `main` or of a comprehension tells nothing new.
        is_idle_caller = callee.endswith("comp>") or (callee == "main" and code.co_name == "<module>")
        is_passed_over = is_installed(code.co_filename) and not (callers and callers.search(code.co_filename))
        if not names or not (is_idle_caller or is_passed_over):
            names.append(f"line {line}" if code.co_filename == file else f"{short_name(code.co_filename)}:{line}")
            file = code.co_filename
        callee = code.co_name
        if len(names) > MOST_CALLERS:
            break
    return " from ".join(names) or "a line outside the script"


def here() -> str:
    return describe((frame, frame.f_lineno) for frame in frames_from(sys._getframe(1)))


def torch_entry() -> str:
    """The function by which the script came into PyTorch, if it has a telling name."""
    name = ""
    for frame in frames_from(sys._getframe(1)):
        code = frame.f_code
        if is_scripts(code.co_filename):
            break
        if code.co_filename.startswith(TORCH_FOLDER) and code.co_name[0] not in "_<":
            name = name if code.co_name in DECORATORS else code.co_name
    return name


def innermost_file() -> str:
    files = (frame.f_code.co_filename for frame in frames_from(sys._getframe(1)))
    return next(filter(is_scripts, files), "")


@functools.cache
def is_guarded(file: str, line: int) -> bool:
    guards = (node for node in ast.walk(syntax_of(file)) if isinstance(node, ast.Try | ast.With))
    return any(
        node.lineno <= line <= (node.body[-1].end_lineno or 0)
        and (node.handlers if isinstance(node, ast.Try) else "suppress" in ast.unparse(node.items[0]))
        for node in guards
    )


def is_within_try() -> bool:
    return any(is_guarded(frame.f_code.co_filename, frame.f_lineno) for frame in script_frames(sys._getframe(1)))


def failure_by(error: BaseException) -> Ending:
    frames = list(traceback.walk_tb(error.__traceback__))
    shown = [(frame, line) for frame, line in frames if is_scripts(frame.f_code.co_filename)]
    listing = traceback.StackSummary.extract(iter(shown[-MOST_TRACEBACK_FRAMES:])).format()
    lines = "".join([*listing, *traceback.format_exception_only(error)]).splitlines()
    return Ending("failed", f"raised {type(error).__name__} at {describe(reversed(frames))}", tuple(lines))
