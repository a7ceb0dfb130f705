"""Makes vLLM find GPUs here, keeps it on this machine, and follows its own queues and groups."""

import functools
import ipaddress
import logging
import mmap
import os
import re
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

from rankcast._launcher import blind_spots, children, distributed, endings, sources
from rankcast._launcher.engine.coverage import note_replaced
from rankcast._launcher.events import Channel, Holds
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, after_import, returning, wrap
from rankcast._launcher.waits import waiting
from rankcast._launcher.waits.waiting import Waiting

VARIABLES = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_DP_MASTER_IP": "127.0.0.1",
    "VLLM_WORKER_MULTIPROC_METHOD": "fork",
    "VLLM_ALLREDUCE_USE_SYMM_MEM": "0",
    "VLLM_ALLREDUCE_USE_FLASHINFER": "0",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_USE_DEEP_GEMM": "0",
}
OF_THE_REAL_SERVER = (
    "VLLM_PP_LAYER_PARTITION",
    "CUDA_VISIBLE_DEVICES",
    "VLLM_USE_MODELSCOPE",
    "VLLM_LOGGING_CONFIG_PATH",
)
GPU_PACKAGES = (
    "flashinfer",
    "deep_gemm",
    "deep_ep",
    "cutlass",
    "quack",
    "tilelang",
    "humming",
    "nccl",
    "flash_attn",
)
"""vLLM does without these where they are missing. They compile for the GPU that they find."""
ERROR_FIX = (
    "see whether the real server has this error too; if not, rankcast cannot run this release, model or flag"
)
_is_stopping = mmap.mmap(-1, 1)
"""Shared with the forks."""


def begin_to_stop() -> None:
    _is_stopping[0] = 1


def set_variables(folder: Path) -> None:
    for name in OF_THE_REAL_SERVER:
        if os.environ.pop(name, None) is not None:
            note_replaced("Variables that were left out", name)
    os.environ.update(
        VARIABLES,
        VLLM_CACHE_ROOT=str(folder),
        VLLM_CONFIG_ROOT=str(folder),
        VLLM_RPC_BASE_PATH=str(folder),
        TMPDIR=str(folder),
    )
    os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")
    tempfile.tempdir = None


def require_loopback(host: str) -> None:
    try:
        is_own = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        is_own = host == "localhost"
    if not is_own:
        link.give_up(
            f"would reach {host}, which is beyond this machine,", "leave out the flag or variable that names it"
        )


def keep_to_loopback() -> None:
    def connect(original: Function, endpoint: Any, address: Any) -> Any:
        if endpoint.family in (socket.AF_INET, socket.AF_INET6):
            require_loopback(address[0])
        return original(endpoint, address)

    def use_address(original: Function, endpoint: Any, addr: str) -> Any:
        if addr.startswith("tcp://"):
            require_loopback(addr.removeprefix("tcp://").rpartition(":")[0])
        return original(endpoint, addr)

    def look_up(original: Function, host: Any, *arguments: Any, **keywords: Any) -> Any:
        require_loopback(os.fsdecode(host or "localhost"))
        return original(host, *arguments, **keywords)

    wrap(socket, "getaddrinfo", look_up)
    for name in ("connect", "connect_ex"):
        wrap(socket.socket, name, connect)
    for name in ("bind", "connect"):
        after_import("zmq", functools.partial(lambda zmq, name: wrap(zmq.Socket, name, use_address), name=name))


def pick_cuda(platforms: Any) -> None:
    platforms.resolve_current_platform_cls_qualname = returning("vllm.platforms.cuda.NonNvmlCudaPlatform")


def find_triton_active(backends: Any) -> None:
    """Only while vLLM asks. Triton itself would go on to load the driver."""
    driver = backends.backends["nvidia"].driver
    driver.is_active = staticmethod(lambda: sources.calling_file().endswith("triton_utils/importing.py"))


def follow_message_queues(module: Any) -> None:
    """They are flags in shared memory, which no general patch could pair with their readers."""

    def channel_of(queue: Any) -> Channel:
        return ("queue", queue.handle.local_subscribe_addr or queue.handle.remote_subscribe_addr)

    def dequeue(
        original: Function, queue: Any, timeout: float | None = None, *arguments: Any, **keywords: Any
    ) -> Any:
        with Waiting("a message queue", [channel_of(queue)], timeout) as wait:
            message = original(queue, timeout, *arguments, **keywords)
        wait.receive("message", reader=link.lineage)
        return message

    def create(original: Function, queue: Any, *arguments: Any, **keywords: Any) -> None:
        original(queue, *arguments, **keywords)
        link.tell(Holds(channel_of(queue)))

    wrap(module.MessageQueue, "__init__", create)
    wrap(module.MessageQueue, "dequeue", dequeue)
    waiting.follow_sends(module.MessageQueue, "enqueue", "a full message queue", channel_of)
    if hasattr(module.MessageQueue, "readable"):
        waiting.follow_waits(module.MessageQueue, "readable", "a message queue", channel_of, None, waiting.at_once)


def follow_stateless_groups(utilities: Any) -> None:
    def join(prefix_store: Any, group_rank: int, group_size: int, **_options: Any) -> Any:
        return distributed.join_stateless(prefix_store, group_rank, group_size, True, "stateless Gloo group")

    utilities.init_gloo_process_group = join


def stop_at_logged_error(original: Function, logger: logging.Logger, record: logging.LogRecord) -> None:
    """A worker logs an error and goes on, and the hang that follows would be put down to vLLM."""
    original(logger, record)
    error = record.exc_info[1] if record.exc_info else None
    if (
        record.name.startswith("vllm")
        and record.levelno >= logging.ERROR
        and isinstance(error, Exception)
        and not _is_stopping[0]
    ):
        link.stop(endings.ending_after(error))


def install(folder: Path) -> None:
    set_variables(folder)
    keep_to_loopback()
    sys.modules.update(dict.fromkeys(GPU_PACKAGES))  # type: ignore[arg-type]
    children.Family.forks_for_spawns = True
    endings.Blame.excuse = ERROR_FIX
    link.excuse_crashes(ERROR_FIX)
    blind_spots.Libraries.are_doubted = False
    sources.Naming.wrappers = re.compile(r"^<|/zmq/|/vllm/distributed/(device_communicators/|communication_op)")
    sources.Naming.library_callers = re.compile(r"/vllm/(?!distributed/|utils/|tracing/|compilation/)")
    wrap(logging.Logger, "handle", stop_at_logged_error)
    after_import("vllm.platforms", pick_cuda)
    after_import("triton.backends", find_triton_active)
    after_import("vllm.distributed.device_communicators.shm_broadcast", follow_message_queues)
    after_import("vllm.distributed.utils", follow_stateless_groups)
    after_import("vllm.utils.system_utils", lambda module: setattr(module, "_maybe_force_spawn", returning(None)))
    after_import(
        "vllm.model_executor.warmup.kernel_warmup", lambda module: setattr(module, "kernel_warmup", returning(None))
    )
    # vLLM would inspect the model in a new Python, which has no stand-ins.
    after_import(
        "vllm.model_executor.models.registry",
        lambda module: setattr(module, "_run_in_subprocess", lambda run: run()),
    )
    note_replaced("The HTTP server and the tokenizer: requests go to one AsyncLLM, as token ids")
    note_replaced("All-reduce kernels of vLLM, symmetric memory and FlashInfer: NCCL takes their calls")
    note_replaced("The compiling and tuning of kernels at start-up")
    note_replaced("The spawning of processes: they are forked")
