"""Separate processes hash strings differently, and so order a set of them differently. Forks do not.

So where the user's own code takes a set's items in order, processes get them in opposite orders by turns.
"""

import ast
import builtins
import importlib.machinery
import os
import runpy
from typing import Any

from rankcast._launcher import sources
from rankcast._launcher.patches import Function, wrap

HELPER = "__rankcast_in_order__"
KEEP_ORDER = ("list", "tuple", "iter", "enumerate", "zip", "map", "filter")


class Hashing:
    is_reversed = False


def in_order(items: Any) -> Any:
    if type(items) not in (set, frozenset) or os.environ.get("PYTHONHASHSEED", "random") != "random":
        return items
    return sorted(items, key=repr, reverse=Hashing.is_reversed) if any(type(one) is str for one in items) else items


def through_helper(value: ast.expr) -> ast.expr:
    if isinstance(value, ast.Starred | ast.Constant | ast.List | ast.Tuple):
        return value
    return ast.copy_location(ast.Call(ast.copy_location(ast.Name(HELPER, ast.Load()), value), [value], []), value)


def compile_in_order(source: bytes, file: str, _mode: str = "exec", **_options: object) -> Any:
    tree = ast.parse(source, file)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in KEEP_ORDER:
            node.args = [through_helper(argument) for argument in node.args]
        elif isinstance(node, ast.comprehension) and not node.is_async:
            node.iter = through_helper(node.iter)
        elif isinstance(node, ast.Starred) and isinstance(node.ctx, ast.Load):
            node.value = through_helper(node.value)
    return compile(tree, file, "exec", dont_inherit=True)


def code_of(original: Function, loader: Any, name: str) -> Any:
    if not sources.is_users(loader.path):
        return original(loader, name)
    return compile_in_order(loader.get_data(loader.path), loader.path)


def install() -> None:
    setattr(builtins, HELPER, in_order)
    vars(runpy)["compile"] = compile_in_order
    wrap(importlib.machinery.SourceFileLoader, "get_code", code_of)
