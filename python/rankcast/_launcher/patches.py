"""Ways to put our code around another library's."""

import functools
import importlib.util
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, ModuleType
from typing import Any

Function = Callable[..., Any]


class BuiltinStandIn:
    """Unlike a function, and like the builtin that it replaces, it does not become a method in a class."""

    def __init__(self, original: Function, replacement: Function) -> None:
        functools.update_wrapper(self, original)
        self._call = functools.partial(replacement, original)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


def wrap(owner: Any, name: str, replacement: Function) -> None:
    """The replacement takes the original before the call's own arguments."""
    original = getattr(owner, name)
    if isinstance(original, BuiltinFunctionType):
        setattr(owner, name, BuiltinStandIn(original, replacement))
        return

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return replacement(original, *arguments, **keywords)

    setattr(owner, name, wrapper)


def returning(value: object) -> Function:
    return lambda *_arguments, **_keywords: value


class ImportHooks:
    def __init__(self) -> None:
        self.by_module: dict[str, list[Callable[[ModuleType], None]]] = defaultdict(list)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> Any:
        if (hooks := self.by_module.pop(name, None)) is None:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.by_module[name] = hooks
        if spec is not None and spec.loader is not None:

            def execute_and_patch(execute: Function, module: ModuleType) -> None:
                execute(module)
                for hook in hooks if module.__name__ == name else []:
                    hook(module)

            wrap(spec.loader, "exec_module", execute_and_patch)
        return spec


_hooks = ImportHooks()


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    """Patches a module without paying for its import where the script has no use for it."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    _hooks.by_module[name].append(patch)
    if _hooks not in sys.meta_path:
        sys.meta_path.insert(0, _hooks)
