"""Imports PyTorch before any rank is forked, so that its cost is paid once for all ranks and runs."""

import ast
import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator

from rankcast._launcher.request import Refusal

OLDEST_TORCH = (2, 6)
NEEDS_DYNAMO = re.compile(r"optim|Distributed[A-Z]|compile|checkpoint|fsdp|distributed\.(_?tensor|pipelining)")
"""These import it at their first use, and it takes as long as the rest of PyTorch."""


def parse_script(script: str) -> ast.Module:
    try:
        with open(script, "rb") as file:
            return ast.parse(file.read())
    except OSError as error:
        raise Refusal("script", f"{script} cannot be read: {error.strerror}", "name a Python script") from error
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        problem = f"{script}{f':{line}' if line else ''} is not valid Python: {getattr(error, 'msg', error)}"
        raise Refusal("script", problem, "name the script that torchrun would run, saved as UTF-8") from error


def imported_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def torch_modules_of(scripts: Iterable[str]) -> list[str]:
    """Those that the scripts import, or the modules beside them that they import."""
    names: dict[str, None] = {}
    files = list(scripts)
    for file in files:
        with contextlib.suppress(Refusal):
            tree = parse_script(file)
            if NEEDS_DYNAMO.search(ast.unparse(tree)):
                names["torch._dynamo"] = None
            for name in imported_names(tree):
                beside = os.path.join(os.path.dirname(file), *name.split(".")) + ".py"
                if name.startswith("torch."):
                    names[name] = None
                elif beside not in files and os.path.isfile(beside):
                    files.append(beside)
    return list(names)


def require_engine() -> None:
    if importlib.util.find_spec("vllm") is None:
        raise Refusal("python", f"{sys.executable} has no vLLM", "name the environment that has it with --python")


def import_torch() -> None:
    os.environ["TORCHDYNAMO_DISABLE"] = "1"
    # transformers would download kernels for the GPU that it seems to have.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    # A fork needs a process with one thread.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    fix = "install it there (`pip install torch`; the build for CPUs will do), or name another Python with --python"
    try:
        import torch
    except ImportError as error:
        raise Refusal("python", f"{sys.executable} cannot import PyTorch: {error}", fix) from error
    if torch.__version__ < OLDEST_TORCH or not torch.distributed.is_available():
        raise Refusal(
            "python", f"PyTorch 2.6 or later with torch.distributed is needed, not {torch.__version__}", fix
        )


def import_modules(names: Iterable[str]) -> None:
    for name in names:
        # Some are not modules, and a rank that needs one which fails will meet the error itself.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
