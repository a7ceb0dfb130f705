"""Operators that only a GPU has. One that is written in Python runs here, and any other is opaque work."""

import functools
import re
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from rankcast._launcher import blind_spots, opaque, sources
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.placement import Tensor, is_on_host, tensors_in

NO_CPU_KERNEL = re.compile(r"Could not run '(\w+)::(\w+)\.?(\w*)' with arguments from the 'CPU' backend")
COMPOSITES = ("", "CompositeImplicitAutograd", "CompositeExplicitAutograd")
_bodies: dict[str, dict[str, Function]] = {}
"""In Python, by the operator's name and the dispatch key."""
_libraries: dict[str, Any] = {}


class Hooks:
    under_mode: Callable[[Function], Function]
    on_opaque: Callable[[str], None] = staticmethod(lambda name: None)


def has_python_body(operator: Any) -> bool:
    return operator.name() in _bodies


def arguments_by_schema(operator: Any, arguments: Any, keywords: Any) -> list[tuple[Any, Any]]:
    declared = operator._schema.arguments
    return [
        *zip(declared, arguments, strict=False),
        *((one, keywords[one.name]) for one in declared if one.name in keywords),
    ]


def written_by(operator: Any, arguments: Any, keywords: Any) -> list[Tensor]:
    given = arguments_by_schema(operator, arguments, keywords) if operator._schema.is_mutable else []
    return list(tensors_in(value for one, value in given if one.alias_info and one.alias_info.is_write))


def results_without_running(operator: Any, arguments: Any, keywords: Any) -> Any:
    """The inputs that it gives back, and else zeros of the shapes that its fake kernel gives."""
    returns = operator._schema.returns
    given = arguments_by_schema(operator, arguments, keywords)
    aliases = {frozenset(one.alias_info.before_set): value for one, value in given if one.alias_info}
    if all(one.alias_info and frozenset(one.alias_info.before_set) in aliases for one in returns):
        results = tuple(aliases[frozenset(one.alias_info.before_set)] for one in returns)
        return results if len(results) > 1 else results[0] if results else None
    with torch._C.DisableTorchFunction():
        shapes = tree_map_only(
            torch.Tensor,
            lambda one: torch.empty_strided(one.shape, one.stride(), dtype=one.dtype, device="meta"),
            (arguments, keywords),
        )
        return tree_map_only(
            torch.Tensor, lambda one: torch.zeros_like(one, device="cpu"), operator(*shapes[0], **shapes[1])
        )


def run_opaque(operator: Any, *arguments: Any, **keywords: Any) -> Any:
    name = operator.name()
    if blind_spots.COMMUNICATES.search(name):
        link.give_up(f"calls {name}, a kernel that may wait for other ranks,", blind_spots.LIBRARY_FIX)
    try:
        result = results_without_running(operator, arguments, keywords)
    except (NotImplementedError, RuntimeError):
        link.give_up(
            f"calls {name}, which has no CPU kernel and whose results have no known shapes,",
            "register a fake kernel for it with torch.library.register_fake",
        )
    # Extensions often write to arguments that they do not declare as written.
    written = written_by(operator, arguments, keywords)
    is_declared = written or operator._schema.returns
    opaque.mark([result, *(written if is_declared else [*arguments, *keywords.values()])], f"the kernel {name}")
    Hooks.on_opaque(name)
    return result


def make_opaque(operator: Any) -> None:
    if operator.namespace not in _libraries:
        _libraries[operator.namespace] = torch.library.Library(operator.namespace, "IMPL")
    _libraries[operator.namespace].impl(operator, functools.partial(run_opaque, operator), "CPU")


def supply_kernel_missed_in(error: NotImplementedError) -> bool:
    if (missed := NO_CPU_KERNEL.match(str(error))) is None:
        return False
    namespace, name, overload = missed.groups()
    make_opaque(getattr(getattr(getattr(torch.ops, namespace), name), overload or "default"))
    return True


def run_body(name: str, *arguments: Any, **keywords: Any) -> Any:
    bodies = _bodies[name]
    tensors = list(tensors_in([*arguments, *keywords.values()]))
    is_hosts = "CUDA" not in bodies or ("CPU" in bodies and bool(tensors) and all(map(is_on_host, tensors)))
    return Hooks.under_mode(bodies["CPU" if is_hosts else "CUDA"])(*arguments, **keywords)


def script_is_registering() -> bool:
    files = (frame.f_code.co_filename for frame in sources.frames_from(sys._getframe(1)))
    outside = (file for file in files if not file.startswith((sources.TORCH_FOLDER, sources.OWN_FOLDER)))
    return sources.is_scripts(next(outside, sources.OWN_FOLDER))


def register(
    original: Function, library: Any, op_name: Any, fn: Function, dispatch_key: str = "", **options: Any
) -> None:
    """A mode is off within an operator, so it is put back around the operator's body."""
    key = dispatch_key or library.dispatch_key
    is_ours = library is _libraries.get(library.ns)
    if (
        key not in ("CUDA", "CPU", *COMPOSITES)
        or is_ours
        or library.ns == "aten"
        or options.get("with_keyset")
        or not script_is_registering()
    ):
        original(library, op_name, fn, dispatch_key, **options)
        return
    name = f"{library.ns}::{(op_name if isinstance(op_name, str) else op_name.name()).rpartition('::')[2]}"
    bodies = _bodies.setdefault(name, {})
    if key in COMPOSITES:
        original(library, op_name, Hooks.under_mode(fn), dispatch_key, **options)
        return
    if key == "CUDA":
        original(library, op_name, fn, dispatch_key, **options)
    if not bodies or key in bodies:
        original(library, op_name, functools.partial(run_body, name), "CPU", **options)
    bodies[key] = fn


def install() -> None:
    wrap(torch.library.Library, "impl", register)
