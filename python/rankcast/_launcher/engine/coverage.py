"""Notes which of vLLM's paths ran, and which were replaced."""

import functools
from typing import Any

from rankcast._launcher.events import Coverage, Note
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, after_import, wrap

COMMUNICATORS = "vllm.distributed.device_communicators"
PATHS = {
    "Processes": {
        "the multiprocess executor": "vllm.v1.executor.multiproc_executor:MultiprocExecutor.collective_rpc",
        "the single-process executor": "vllm.v1.executor.uniproc_executor:UniProcExecutor.collective_rpc",
        "shared-memory queues": f"{COMMUNICATORS}.shm_broadcast:MessageQueue.enqueue",
        "the DP coordinator": "vllm.v1.engine.coordinator:DPCoordinatorProc.process_input_socket",
        "the workers' shutdown": "vllm.v1.worker.gpu_worker:Worker.shutdown",
    },
    "Steps": {
        "memory profiling": "vllm.v1.worker.gpu_worker:Worker.determine_available_memory",
        "warm-up": "vllm.v1.worker.gpu_worker:Worker.compile_or_warm_up_model",
        "forward passes": "vllm.v1.worker.gpu_worker:Worker.execute_model",
        "the batch queue": "vllm.v1.engine.core:EngineCore.step_with_batch_queue",
        "an abort": "vllm.v1.engine.core:EngineCore.abort_requests",
        "preemption": "vllm.v1.core.sched.scheduler:Scheduler._preempt_request",
        "DP dummy passes": "vllm.v1.worker.gpu_worker:Worker.execute_dummy_batch",
        "DP waves": "vllm.v1.engine.core:DPEngineCoreProc._has_global_unfinished_reqs",
        "expert rebalancing": "vllm.distributed.eplb.eplb_state:EplbState.rearrange",
        "CUDA graph capture": "rankcast._launcher.gpu.graphs:Graph.capture_end",
        "CUDA graph replay": "rankcast._launcher.gpu.graphs:Graph.replay",
    },
    "Communication": {
        "PyNccl all-reduce": f"{COMMUNICATORS}.pynccl:PyNcclCommunicator.all_reduce",
        "PyNccl all-gather": f"{COMMUNICATORS}.pynccl:PyNcclCommunicator.all_gather",
        "PyNccl reduce-scatter": f"{COMMUNICATORS}.pynccl:PyNcclCommunicator.reduce_scatter",
        "PP transfers": "vllm.distributed.pp_transport:NcclTransport.send",
        "the PP broadcast of sampled tokens": "vllm.distributed.pp_transport:NcclBroadcast.send",
        "the all-gather and reduce-scatter of experts": f"{COMMUNICATORS}.all2all:AgRsAll2AllManager.dispatch",
    },
}


@functools.cache
def note(has_run: bool, part: str, detail: str = "") -> None:
    link.tell(Coverage(has_run, part, detail))


def note_replaced(part: str, detail: str = "") -> None:
    note(False, part, detail)


def note_left_out(flag: str, instead: str) -> None:
    """What the user asked for and did not get rules out `ok`."""
    note_replaced(f"{flag}: {instead}")
    fix = f"leave {flag} out to check the rest; that part needs real servers"
    link.tell(Note("engine-path-not-run", f"cannot run {flag} here: {instead}", fix))


def watch(module: Any, name: str, part: str, path: str) -> None:
    def run(original: Function, *arguments: Any, **keywords: Any) -> Any:
        note(True, part, path)
        return original(*arguments, **keywords)

    owner, _, method = name.rpartition(".")
    # Another release may not have it, and the path is then not claimed.
    if hasattr(getattr(module, owner, None), method):
        wrap(getattr(module, owner), method, run)


def install() -> None:
    for part, paths in PATHS.items():
        for path, place in paths.items():
            module, name = place.split(":")
            note_replaced("Not reached with these flags and requests", path)
            after_import(module, functools.partial(watch, name=name, part=part, path=path))
