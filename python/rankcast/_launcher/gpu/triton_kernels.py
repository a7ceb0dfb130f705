"""Runs a Triton kernel in Triton's own interpreter. One that is too large for it, or beyond it, is opaque."""

import _thread
import ast
import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch

from rankcast._launcher import blind_spots, opaque, work
from rankcast._launcher.capture import capturing, paused
from rankcast._launcher.gpu import operators
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, after_import, returning, wrap
from rankcast._launcher.placement import tensors_in

MOST_PROGRAMS = 4096
MOST_STEPS = 100_000
"""Of one launch's arithmetic. It also ends a kernel that spins until another GPU writes."""
_lock = _thread.RLock()


class Interpreter:
    is_wanted_for: Callable[[list[Any]], bool] = staticmethod(lambda tensors: True)
    steps = 0
    is_running = False


class Compiled:
    """What a launch returns."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        link.give_up(f"uses {name} of a compiled Triton kernel", blind_spots.KERNEL_FIX)

    def __getitem__(self, grid: object) -> Any:
        link.give_up("launches a compiled Triton kernel", blind_spots.KERNEL_FIX)


def count_step(original: Function, builder: Any, *operands: Any) -> Any:
    Interpreter.steps += 1
    if Interpreter.steps > MOST_STEPS:
        raise NotImplementedError("the kernel is too long")
    return original(builder, *operands)


def refuse_narrow_floats(original: Function, builder: Any, *operands: Any) -> Any:
    """The interpreter keeps their bits as integers, and would do arithmetic on those."""
    if any(is_narrow_float(getattr(operand, "dtype", None)) for operand in operands):
        raise NotImplementedError("arithmetic on a narrow float")
    return count_step(original, builder, *operands)


def is_narrow_float(dtype: Any) -> bool:
    return hasattr(dtype, "scalar") and (dtype.scalar.is_bf16() or dtype.scalar.is_fp8())


def cast(original: Function, builder: Any, source: Any, target: Any) -> Any:
    """It converts such floats rightly only to and from fp32."""
    types = (source.dtype, target)
    if any(map(is_narrow_float, types)) and not any(one.scalar.is_fp32() for one in types):
        raise NotImplementedError("a cast of a narrow float")
    return original(builder, source, target)


@functools.cache
def interpreter() -> Any:
    from triton.runtime import interpreter

    for name in ("binary_op", "unary_op", "create_dot"):
        wrap(interpreter.InterpreterBuilder, name, refuse_narrow_floats)
    wrap(interpreter.InterpreterBuilder, "cast_impl", cast)
    # A GPU does not check integer arithmetic either, and the check is a third of the time.
    builder = interpreter.interpreter_builder
    builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)
    # It would copy each tensor's whole memory from the GPU and back.
    interpreter.GridExecutor._init_args_hst = lambda _, arguments, keywords: (list(arguments), keywords)
    interpreter.GridExecutor._restore_args_dev = returning(None)
    return interpreter


@functools.cache
def interpreted(function: Function) -> Any:
    return interpreter().InterpretedFunction(function)


def sizes_of(grid: Any, kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if not callable(grid):
        return grid
    defaults = {one.name: one.default for one in kernel.params if one.has_default}
    return grid(defaults | dict(zip(kernel.arg_names, arguments, strict=False)) | keywords)


@functools.cache
def names_that_may_be_written(source: str) -> set[str]:
    """All but those that appear only inside a `load`."""
    nodes = list(ast.walk(ast.parse(source)))
    loads = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".load"))
    loaded = {inner for load in loads for inner in ast.walk(load)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in loaded}


def tensors_among(values: Iterable[Any]) -> list[Any]:
    return list(tensors_in(value if torch.is_tensor(value) else getattr(value, "base", value) for value in values))


def interpret(kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], grid: Any) -> bool:
    with _lock, contextlib.suppress(Exception), torch._C.DisableTorchFunction():
        grid = sizes_of(grid, kernel, arguments, keywords)
        if math.prod(grid) > MOST_PROGRAMS:
            return False
        link.excuse_crashes(blind_spots.KERNEL_FIX)
        Interpreter.steps, Interpreter.is_running = 0, True
        try:
            interpreted(kernel.fn).run(*arguments, grid=tuple(grid), warmup=False, **keywords)
        finally:
            Interpreter.is_running = False
        return True
    return False


def launch(kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], grid: Any) -> None:
    name = kernel.fn.__name__
    given = dict(zip(kernel.arg_names, arguments, strict=False)) | keywords
    tensors = tensors_among(given.values())
    work.finish_deferred(tensors)
    # Values that another kernel has left out could be taken for addresses.
    unknown = opaque.kernel_behind(tensors)
    if unknown is None and Interpreter.is_wanted_for(tensors) and interpret(kernel, arguments, keywords, grid):
        return
    if blind_spots.COMMUNICATES.search(name):
        link.give_up(f"launches {name}, a kernel that may wait for other ranks,", blind_spots.LIBRARY_FIX)
    written = names_that_may_be_written(kernel.src) & given.keys()
    opaque.mark(tensors_among(map(given.get, written)), f"the Triton kernel {name}")
    operators.Hooks.on_opaque(name)


def run(_: Function, kernel: Any, *arguments: Any, grid: Any, warmup: bool, **keywords: Any) -> Compiled:
    if capturing.recording is not None and not warmup:
        with paused():
            fixed = tuple(one.detach() if torch.is_tensor(one) else one for one in arguments)
            sizes = sizes_of(grid, kernel, arguments, keywords)
        capturing.recording.steps.append(functools.partial(launch, kernel, fixed, keywords, sizes))
    elif not warmup:
        launch(kernel, arguments, keywords, grid)
    return Compiled()


def call_within_kernel(original: Function, kernel: Any, *arguments: Any, **keywords: Any) -> Any:
    return (
        interpreted(kernel.fn)(*arguments, **keywords)
        if Interpreter.is_running
        else original(kernel, *arguments, **keywords)
    )


def patch_kernels(jit: Any) -> None:
    wrap(jit.JITFunction, "run", run)
    wrap(jit.JITFunction, "__call__", call_within_kernel)


def patch_tuning(autotuner: Any) -> None:
    """All configurations take the same time, so the first is picked."""
    autotuner.Autotuner._bench = returning([0.0, 0.0, 0.0])
    autotuner.Autotuner.check_disk_cache = lambda _, key, configs, benchmark: benchmark()


def install() -> None:
    after_import("triton.runtime.jit", patch_kernels)
    after_import("triton.runtime.autotuner", patch_tuning)
