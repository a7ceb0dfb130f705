"""Stands in for CUDA graphs. A capture changes no memory, and each replay computes its values again."""

import functools
import itertools
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_map_only

from rankcast._launcher import opaque, streams, work
from rankcast._launcher.capture import Recording, capturing
from rankcast._launcher.events import Capture, Replay
from rankcast._launcher.gpu import cuda, memory, operators
from rankcast._launcher.link import link
from rankcast._launcher.placement import Tensor, tensors_in

MAKE_CALLS = ("c10d", "_c10d_functional", "c10d_functional")
"""The namespaces of the operators that call a process group."""


def compute_again(operator: Any, arguments: Any, keywords: Any, outputs: list[Tensor]) -> None:
    result = operator(*arguments, **keywords)
    for output, value in zip(outputs, tensors_in([result]), strict=False):
        output.copy_(value)
    written = [*outputs, *operators.written_by(operator, arguments, keywords)]
    opaque.mark(written, opaque.kernel_behind(tensors_in([*arguments, *keywords.values()])))


class Capturing(TorchDispatchMode):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording = recording

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or PyTorch would import its compiler, only to keep it out."""
        return False

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented
        if self.recording.is_paused:
            return operator(*arguments, **keywords)
        # A replay launches the kernels again, and never runs the code that launched them.
        if operator.namespace in MAKE_CALLS or operators.has_python_body(operator):
            with self:
                return operator.redispatch(
                    torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *arguments, **keywords
                )
        # Before the test for views, since `reshape` and its like may also copy.
        if operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:
                return operator.decompose(*arguments, **keywords)
        if operator.is_view or torch.Tag.inplace_view in operator.tags:
            return operator(*arguments, **keywords)
        if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.name(), "CPU"):
            operators.make_opaque(operator)
        written = operators.written_by(operator, arguments, keywords)
        if operator._schema.is_mutable:
            result = operators.results_without_running(operator, arguments, keywords)
        else:
            result = first_results(operator, arguments, keywords)
        outputs = [one.detach() for one in tensors_in([result]) if not any(one is other for other in written)]
        if outputs or written:
            # The shapes are those of now, whatever is done to these tensors later.
            values, named = tree_map_only(torch.Tensor, torch.Tensor.detach, (arguments, keywords))
            self.recording.steps.append(functools.partial(compute_again, operator, values, named, outputs))
        return result


def first_results(operator: Any, arguments: Any, keywords: Any) -> Any:
    """The inputs have not been computed either, so an operator that checks their values may refuse them."""
    try:
        return operator(*arguments, **keywords)
    except (RuntimeError, IndexError):
        return operators.results_without_running(operator, arguments, keywords)


class Graph(streams.StandIn):
    real = torch.cuda.CUDAGraph
    _numbers = itertools.count(1)

    def __init__(self, *_arguments: object, **_options: object) -> None:
        self._recording: Recording | None = None
        self._pool: object = None

    def capture_begin(self, pool: object = None, *_arguments: object, **_options: object) -> None:
        if capturing.recording is not None:
            raise RuntimeError("a CUDA graph cannot be captured while another is")
        work.finish_deferred(None)
        link.excuse_crashes("check the script with graphs off")
        self._pool = pool or memory.MemPool().id
        self._number = next(self._numbers)
        capturing.recording = Recording()
        self._mode = Capturing(capturing.recording)
        self._mode.__enter__()

    def capture_end(self) -> None:
        self._mode.__exit__(None, None, None)
        self._recording, capturing.recording = capturing.recording, None
        if self._recording is not None and self._recording.operations:
            link.record(Capture(self._number, self._recording.operations))

    def replay(self) -> None:
        if self._recording is None:
            raise RuntimeError("a CUDA graph is replayed that has not been captured")
        if capturing.recording is not None:
            link.give_up("replays a CUDA graph while it captures another", "capture that graph's code instead")
        work.finish_deferred(None)
        if self._recording.operations:
            link.record(Replay(self._number, streams.current_name()))
        with torch._C.DisableTorchFunction(), _disable_current_modes(), torch.inference_mode():
            for step in self._recording.steps:
                step()

    def reset(self) -> None:
        self._recording = None

    def pool(self) -> object:
        return self._pool

    def instantiate(self, *_arguments: object) -> None:
        """There is nothing to prepare."""

    register_generator_state = enable_debug_mode = debug_dump = instantiate


class AcceleratorGraph(Graph):
    def __enter__(self) -> None:
        work.synchronize_device()
        self.capture_begin()

    def __exit__(self, *_exception: object) -> None:
        self.capture_end()


class CaptureContext:
    default_capture_stream: streams.Stream | None = None

    def __init__(
        self,
        cuda_graph: Graph,
        pool: object = None,
        stream: streams.Stream | None = None,
        *_rest: object,
        **_options: object,
    ) -> None:
        if stream is None and CaptureContext.default_capture_stream is None:
            CaptureContext.default_capture_stream = streams.Stream()
        self.cuda_graph, self.pool = cuda_graph, pool
        self.capture_stream = stream or CaptureContext.default_capture_stream
        self.stream_ctx = streams.StreamContext(self.capture_stream)

    def __enter__(self) -> None:
        work.synchronize_device()
        self.stream_ctx.__enter__()
        self.cuda_graph.capture_begin(self.pool)

    def __exit__(self, *exception: object) -> None:
        self.cuda_graph.capture_end()
        self.stream_ctx.__exit__(*exception)


def install() -> None:
    cuda.replace((torch.cuda, torch.cuda.graphs), {"CUDAGraph": Graph, "graph": CaptureContext})
    cuda.replace((torch.accelerator,), {"Graph": AcceleratorGraph})
