"""Stands in for vLLM's compiled extensions, which need a GPU's driver even to be loaded.

Their operators are declared from the schemas that the files hold as text, and are opaque work.
"""

import importlib.machinery
import mmap
import re
import types
from typing import Any

import torch

from rankcast._launcher import blind_spots, opaque
from rankcast._launcher.engine.coverage import note_replaced
from rankcast._launcher.gpu import operators, triton_kernels
from rankcast._launcher.patches import Function, after_import, returning, wrap

SCHEMA = re.compile(rb"(\w+)\([ -~]*\)\s*->[ -~]+")
NAMESPACES = re.compile(r"_(\w+_)?C(_\w+)?")
KERNELS = "Kernels, as opaque work"
_schemas: dict[str, str] = {}
_declared: set[tuple[str, str]] = set()
_libraries: dict[str, Any] = {}


def read_schemas(file: str) -> None:
    with open(file, "rb") as extension, mmap.mmap(extension.fileno(), 0, access=mmap.ACCESS_READ) as data:
        arrow = data.find(b"->")
        while arrow >= 0:
            follows_bracket = data[arrow - 2 : arrow].rstrip().endswith(b")")
            text = data[data.rfind(b"\0", 0, arrow) + 1 : data.find(b"\0", arrow)] if follows_bracket else b""
            if schema := SCHEMA.fullmatch(text):
                _schemas.setdefault(schema[1].decode(), schema[0].decode())
            arrow = data.find(b"->", arrow + 1)


def is_replaced(loader: Any) -> bool:
    return bool(loader.name.startswith("vllm.") and blind_spots.has_gpu_code(loader.path))


def create_extension(original: Function, loader: Any, spec: Any) -> Any:
    if loader.name == "vllm.cumem_allocator" or (is_replaced(loader) and "third_party" in loader.name):
        raise ModuleNotFoundError(f"{loader.name} needs a GPU", name=loader.name)
    if not is_replaced(loader):
        return original(loader, spec)
    read_schemas(loader.path)
    return types.ModuleType(spec.name)


def host_memory_as_gpus(tensor: Any) -> Any:
    with torch._C.DisableTorchFunction():
        return torch.from_dlpack(tensor)


ON_THE_HOST: dict[str, Function] = {
    "get_cuda_view_from_cpu_tensor": host_memory_as_gpus,
    "weak_ref_tensor": lambda tensor: tensor.detach(),
}
"""They launch nothing, and the engine needs their results."""


def find_operator(original: Function, namespace: Any, name: str) -> Any:
    if not NAMESPACES.fullmatch(namespace.name) or name not in _schemas or (namespace.name, name) in _declared:
        return original(namespace, name)
    if name in ON_THE_HOST:
        return ON_THE_HOST[name]
    # These ask what the GPU or the build supports, and the plainest kernels will do.
    if _schemas[name].endswith(("-> bool", "-> int")):
        return returning(False)
    if namespace.name not in _libraries:
        _libraries[namespace.name] = torch.library.Library(namespace.name, "FRAGMENT")
    _declared.add((namespace.name, name))
    _libraries[namespace.name].define(_schemas[name])
    packet = original(namespace, name)
    operators.make_opaque(packet.default)
    return packet


def register_fake(original: Function, library: Any, op_name: str, *arguments: Any, **keywords: Any) -> None:
    """An operator must be declared before it gets a fake kernel."""
    getattr(getattr(torch.ops, library.ns), op_name, None)
    if op_name not in ON_THE_HOST:
        original(library, op_name, *arguments, **keywords)


def attend(
    q: Any, k: Any, v: Any, *_arguments: Any, out: Any = None, return_softmax_lse: bool = False, **_options: Any
) -> Any:
    note_replaced(KERNELS, "flash_attn_varlen_func")
    out = q.new_zeros(*q.shape[:-1], v.shape[-1]) if out is None else out
    return (out, q.new_zeros(q.shape[1], q.shape[0], dtype=torch.float32)) if return_softmax_lse else out


def patch_flash_attention(interface: Any) -> None:
    interface.flash_attn_varlen_func = attend
    interface.get_scheduler_metadata = lambda *_, cache_seqlens, **_options: cache_seqlens.new_zeros(1)


def patch_sampling(module: Any) -> None:
    """It sizes its grid by the registers of the compiled kernel."""

    def keep_all(logits: Any, *_arguments: Any, **_options: Any) -> Any:
        note_replaced(KERNELS, "apply_top_k_top_p_triton")
        return logits

    module.apply_top_k_top_p_triton = keep_all


def keeps_books(tensors: list[Any]) -> bool:
    """Kernels on integers alone move tokens, positions and blocks about, and the engine depends on those."""
    return not any(tensor.is_floating_point() for tensor in tensors)


def install() -> None:
    opaque.Kernels.outputs_matter = False
    operators.Hooks.on_opaque = staticmethod(lambda name: note_replaced(KERNELS, name.rpartition("::")[2]))
    triton_kernels.Interpreter.is_wanted_for = staticmethod(keeps_books)
    loader = importlib.machinery.ExtensionFileLoader
    wrap(loader, "create_module", create_extension)
    wrap(loader, "exec_module", lambda original, one, module: None if is_replaced(one) else original(one, module))
    wrap(type(torch.ops._C), "__getattr__", find_operator)
    wrap(torch.library.Library, "_register_fake", register_fake)
    after_import("vllm.vllm_flash_attn.flash_attn_interface", patch_flash_attention)
    after_import("vllm.v1.sample.ops.topk_topp_triton", patch_sampling)
