"""Follows the values that a kernel would have written, which a CPU run does not have.

Memory that holds any carries a mark, which spreads to whatever is computed from it, also on other ranks. Such
values do no harm until the host reads one, since only the host can decide a call.
"""

import ast
import functools
import re
import sys
from collections.abc import Iterable
from typing import Any

from rankcast._launcher import sources
from rankcast._launcher.link import link
from rankcast._launcher.placement import Tensor, storage_of, tensors_in

MARK = "_rankcast_kernel"
FIX = "give the script a switch that computes this value with plain PyTorch, and pass it after --"
SHOWS = re.compile(r"(.*[._])?(p?print|log|debug|info|warning|error|set_postfix|add_scalar)")


class Kernels:
    first: str | None = None
    """Of those whose output this process has met."""
    outputs_matter = True
    """They do not on dummy weights, where any value is as good as another."""


def kernel_behind(tensors: Iterable[Tensor]) -> str | None:
    if Kernels.first is None:
        return None
    return next(filter(None, (getattr(storage_of(tensor), MARK, None) for tensor in tensors)), None)


def mark(results: Iterable[Any], kernel: str | None) -> None:
    if kernel is None or not Kernels.outputs_matter:
        return
    Kernels.first = Kernels.first or kernel
    for tensor in tensors_in(results):
        if (storage := storage_of(tensor)) is not None:
            setattr(storage, MARK, kernel)


def shows(statement: ast.AST) -> bool:
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return is_call and bool(SHOWS.fullmatch(ast.unparse(statement.value.func)))  # type: ignore[attr-defined]


@functools.cache
def only_shows(file: str, line: int) -> bool:
    """Whether the line prints or logs, or names a value that its file uses for nothing else."""
    tree = sources.syntax_of(file)
    statements = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
    ]
    if not statements or any(
        isinstance(node, ast.If | ast.While) and line <= (node.test.end_lineno or 0) for node in statements
    ):
        return False
    statement = statements[-1]
    if any(isinstance(node, ast.IfExp | ast.BoolOp | ast.NamedExpr) for node in ast.walk(statement)):
        return False
    if not isinstance(statement, ast.Assign | ast.AugAssign):
        return shows(statement)
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    calls = [node.func for node in ast.walk(statement) if isinstance(node, ast.Call)]
    if len(targets) > 1 or not isinstance(targets[0], ast.Name):
        return False
    if any(isinstance(call, ast.Name) and call.id not in ("float", "int", "round", "str") for call in calls):
        return False
    shown = {node for one in ast.walk(tree) if shows(one) for node in ast.walk(one)}
    uses = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == targets[0].id)
    return all(node in shown or isinstance(node.ctx, ast.Store) for node in uses)


def note_read(kernel: str) -> None:
    """The branch that is not taken may hold a call, so a read counts whether or not one follows."""
    frame = next(sources.script_frames(sys._getframe()), None)
    if frame is None or not only_shows(frame.f_code.co_filename, frame.f_lineno):
        link.doubt(f"reads what {kernel} would have computed, which could steer its later calls,", FIX)
