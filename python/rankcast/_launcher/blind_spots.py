"""Notices what a CPU run cannot follow, so that a script which does it is never called `ok`."""

import ctypes
import dis
import functools
import gc
import importlib.machinery
import itertools
import operator
import os
import re
import subprocess
import sys
import types
from collections.abc import Sequence
from typing import Any

import torch

from rankcast._launcher import opaque, sources
from rankcast._launcher.events import Note
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, after_import, wrap

PROGRAM_FIX = "start it with multiprocessing, or check it by itself"
KERNEL_FIX = "give the script a switch that does this with plain PyTorch, and pass it after --"
LIBRARY_FIX = "give the script a switch that makes these calls through torch.distributed, and pass it after --"
GPU_LIBRARY = re.compile(r"nvshmem|libcuda|libmpi")
OTHER_MESSENGERS = {"cupy", "nccl", "nvshmem", "deep_ep", "mpi4py", "horovod", "pycuda"}
KERNEL_PACKAGES = {
    "triton",
    "flash_attn",
    "flashinfer",
    "xformers",
    "apex",
    "transformer_engine",
    "deep_gemm",
    "sgl_kernel",
}
RUNS_RANKS = re.compile(r"python|torchrun|mpirun|mpiexec|srun|deepspeed|accelerate|vllm|\bray\b|\.(py|sh)\b")
COMMUNICATES = re.compile(
    r"all_?(reduce|gather|to_?all)|reduce_?scatter|a2a|all2all|dispatch|nccl|shmem|symm|barrier|signal|ipc|p2p|send|recv"
    r"|broadcast|custom_ar|multimem",
    re.I,
)
"""Of a kernel's name."""
WANT_OF_GPU = re.compile(
    r"cuda|nvidia|nccl|gpu|accelerator|triton|active drivers|backend type|CPU('| only)|not implemented for|_cpu\b"
    r"|can.t allocate memory|unknown parameter type|rankcast\._launcher",
    re.I,
)
PASS_CALLS_ON = (
    "/tensors.py",
    "/numerics.py",
    "/patches.py",
    "/children.py",
    "/environment.py",
    "/set_order.py",
    sources.FUNCTION_CALLER,
)
"""With the modules that follow waits, these only stand between the script and the library that raises."""
STAND_IN_METHOD = re.compile(r"\b(Group|Work|Stream|Event|Graph|Properties|MemPool|OnDevice|Symbol)\b[.']")
SET_ITERATOR = type(iter(set[str]()))


class Allocator:
    was_asked = False
    """It said that no memory is in use, which a real one would not."""


def is_for_want_of_gpu(error: BaseException) -> bool:
    """Whether the error would not be raised on GPUs, since it comes of what the stand-ins lack."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is not None:
        file = last.tb_frame.f_code.co_filename
        if file.partition("-packages/")[2].partition("/")[0] in KERNEL_PACKAGES | {"kernels"}:
            return True
        is_ours = file.startswith(sources.OWN_FOLDER) and not file.endswith(PASS_CALLS_ON) and "/waits/" not in file
        if isinstance(error, OSError) and not is_ours:
            return bool(GPU_LIBRARY.search(str(error)) or re.search("CUDA|lib(cu|nv|nccl)", str(error)))
        if dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] != "RAISE_VARARGS":
            if is_ours or file.startswith(sources.TORCH_FOLDER + "cuda"):
                return True
        elif file.startswith(sources.OWN_FOLDER) or (sources.is_scripts(file) and not sources.is_installed(file)):
            return False
    if isinstance(error, ZeroDivisionError) and Allocator.was_asked:
        return True
    if isinstance(error, MemoryError | SystemError) or (
        isinstance(error, TypeError) and STAND_IN_METHOD.search(str(error))
    ):
        return True
    is_stand_ins = type(getattr(error, "obj", None)).__module__.startswith(("rankcast._launcher", "torch.cpu"))
    return is_stand_ins or (not isinstance(error, LookupError | NameError) and bool(WANT_OF_GPU.search(str(error))))


@functools.cache
def doubt_loops_over_sets(at: str) -> None:
    """Separate processes hash strings differently, and forks do not. Each place is looked at once."""
    if os.environ.get("PYTHONHASHSEED", "random") != "random":
        return
    objects = gc.get_objects()
    for loop in itertools.compress(objects, map(operator.is_, map(type, objects), itertools.repeat(SET_ITERATOR))):
        if any(len(items) > 1 and any(type(item) is str for item in items) for items in gc.get_referents(loop)):
            what = f"makes a call at {at} in a loop over a set of strings, whose order differs from rank to rank"
            link.tell(Note("set-order", what, "loop over sorted(...) instead"))
            return


def refuse(owner: Any, name: str, what: str, fix: str) -> None:
    setattr(owner, name, lambda *_arguments, **_keywords: link.give_up(what, fix))


class Libraries:
    are_doubted = True
    """Not those of an engine, whose own stand-ins say what was replaced."""


class ImportWatcher:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name not in OTHER_MESSENGERS | KERNEL_PACKAGES or not Libraries.are_doubted:
            return
        frames = (frame.f_code.co_filename for frame in sources.frames_from(sys._getframe(1)))
        importer = next(
            file for file in frames if "importlib" not in file and not file.startswith(sources.OWN_FOLDER)
        )
        is_installed = importlib.machinery.PathFinder.find_spec(name, path) is not None
        # Libraries look for many packages that they can do without.
        if name in OTHER_MESSENGERS and (
            sources.is_scripts(importer) if is_installed else sources.is_users(importer)
        ):
            link.doubt(f"imports {name}, whose calls are not seen,", LIBRARY_FIX)
        elif not is_installed and sources.is_users(importer):
            link.doubt(
                f"looks for {name}, which is not installed here,",
                "install it, or a plain PyTorch module in its name",
            )


def load_library(original: Function, library: Any, name: Any, *arguments: Any, **keywords: Any) -> None:
    if Libraries.are_doubted and GPU_LIBRARY.search(os.path.basename(str(name))) and sources.script_is_calling():
        link.doubt(f"loads {os.path.basename(name)}, whose calls are not seen,", LIBRARY_FIX)
    original(library, name, *arguments, **keywords)


def has_gpu_code(file: str) -> bool:
    """The names of an ELF file's sections are near its end."""
    with open(file, "rb") as extension:
        extension.seek(max(0, os.path.getsize(file) - (1 << 16)))
        return b".nv_fatbin" in extension.read()


def call_extension(original: Function, *arguments: Any, **keywords: Any) -> Any:
    """Its kernels cannot have run, whether or not it says so."""
    name, given = original.__name__, [*arguments, *keywords.values()]
    if COMMUNICATES.search(name):
        link.give_up(f"calls {name}, a kernel that may wait for other ranks,", LIBRARY_FIX)
    link.excuse_crashes(KERNEL_FIX)
    # pybind11 puts a function's signature first in its documentation.
    if (original.__doc__ or "").partition("\n")[0].endswith("-> None") and any(map(torch.is_tensor, given)):
        opaque.mark(given, f"the extension's {name}")
        return None
    try:
        result = original(*arguments, **keywords)
    except Exception:
        link.doubt(f"calls {name} of a CUDA extension, which cannot run here,", KERNEL_FIX)
        raise
    opaque.mark([result, *given], f"the extension's {name}")
    return result


def load_extension(original: Function, loader: Any, spec: Any) -> Any:
    is_watched = Libraries.are_doubted and link.is_open and not spec.origin.startswith(sources.TORCH_FOLDER)
    try:
        return original(loader, spec)
    except ImportError as error:
        if is_watched and GPU_LIBRARY.search(str(error)) and sources.is_users(sources.innermost_file()):
            link.doubt(f"imports {spec.name}, which needs a GPU's driver,", KERNEL_FIX)
        raise


def run_extension(original: Function, loader: Any, module: Any) -> None:
    original(loader, module)
    if Libraries.are_doubted and not loader.path.startswith(sources.TORCH_FOLDER) and has_gpu_code(loader.path):
        for name, function in list(vars(module).items()):
            if isinstance(function, types.BuiltinFunctionType):
                wrap(module, name, call_extension)


def doubt_program(command: object) -> None:
    if link.is_open and RUNS_RANKS.search(str(command)) and sources.is_users(sources.innermost_file()):
        link.doubt("starts another program, whose calls are not seen,", PROGRAM_FIX)


def watch_programs() -> None:
    def start(original: Function, process: Any, args: Any, *rest: Any, **keywords: Any) -> None:
        doubt_program(args)
        original(process, args, *rest, **keywords)

    def run(original: Function, command: Any) -> Any:
        doubt_program(command)
        return original(command)

    wrap(subprocess.Popen, "__init__", start)
    wrap(os, "system", run)
    for name in ("execv", "execve"):
        refuse(os, name, "turns into another program", PROGRAM_FIX)


def make_back_end(original: Function, back_end: Any, *arguments: Any, **keywords: Any) -> None:
    """RPC makes one for its own start and stop."""
    if "/rpc/" not in sources.calling_file():
        link.give_up(f"makes a {type(back_end).__name__} of its own", "make the group with new_group")
    original(back_end, *arguments, **keywords)


def refuse_symmetric_memory(module: Any) -> None:
    for name in ("empty", "rendezvous"):
        refuse(module, name, "uses symmetric memory", LIBRARY_FIX)


def doubt_caught_error(original: Function, *arguments: Any, **keywords: Any) -> Any:
    """The script may go on to a path that it would not take on a GPU."""
    try:
        return original(*arguments, **keywords)
    except Exception as error:
        if Libraries.are_doubted and WANT_OF_GPU.search(str(error)) and sources.is_within_try():
            link.doubt(f"calls {original.__qualname__}, which needs a real GPU,", KERNEL_FIX)
        raise


def watch_what_needs_a_gpu() -> None:
    wrap(torch.nn.SyncBatchNorm, "forward", doubt_caught_error)
    for name, function in list(vars(torch._C).items()):
        if name.startswith(("_cuda_", "_accelerator_")) and isinstance(function, types.BuiltinFunctionType):
            wrap(torch._C, name, doubt_caught_error)


def install() -> None:
    for name, module in list(sys.modules.items()):
        if name.startswith(("torch.cuda", "torch.accelerator")) and "_lazy_init" in vars(module):
            refuse(module, "_lazy_init", "needs a real CUDA device", KERNEL_FIX)
    for name in ("all_reduce", "reduce", "broadcast", "all_gather", "reduce_scatter", "init_rank", "unique_id"):
        refuse(torch.cuda.nccl, name, f"calls torch.cuda.nccl.{name}", LIBRARY_FIX)
    for name in ("ProcessGroupGloo", "ProcessGroupNCCL"):
        if hasattr(torch.distributed, name):
            wrap(getattr(torch.distributed, name), "__init__", make_back_end)
    after_import("torch.distributed._symmetric_memory", refuse_symmetric_memory)
    watch_what_needs_a_gpu()
    after_import("ray", lambda ray: refuse(ray, "init", "uses Ray, whose workers are not seen,", PROGRAM_FIX))
    sys.meta_path.insert(0, ImportWatcher())
    wrap(ctypes.CDLL, "__init__", load_library)
    wrap(importlib.machinery.ExtensionFileLoader, "create_module", load_extension)
    wrap(importlib.machinery.ExtensionFileLoader, "exec_module", run_extension)
    watch_programs()
