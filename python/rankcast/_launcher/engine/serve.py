"""The engine's first process: starts vLLM, sends it a few requests, and stops it."""

import asyncio
import contextlib
import functools
import importlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rankcast._launcher.engine import coverage, flags, kernels, small_model, surroundings
from rankcast._launcher.request import Request

BURST = ((40, 6), (200, 3), (8, 10), (40, 4), (17, 1), (70, 5))
"""Each request's tokens in and out. One prompt takes two batches, and all share their first tokens."""
ABORTED_AFTER_TOKENS = 2


async def ask(
    engine: Any, name: str, prompt_tokens: int, output_tokens: int, abort_after: int | None = None
) -> None:
    from vllm import PoolingParams, SamplingParams

    prompt = {"prompt_token_ids": [index % small_model.VOCABULARY for index in range(prompt_tokens)]}
    tasks = await engine.get_supported_tasks()
    if "generate" not in tasks:
        async for _ in engine.encode(prompt, PoolingParams(task=tasks[0]), name):
            pass
        return
    # On dummy weights the tokens mean nothing, so they must not decide where a request ends.
    sampling = SamplingParams(max_tokens=output_tokens, ignore_eos=True, detokenize=False)
    made = 0
    async for output in engine.generate(prompt, sampling, name):
        made = len(output.outputs[0].token_ids)
        if abort_after is not None and made >= abort_after:
            await engine.abort(name)
            return
    if made != output_tokens:
        raise RuntimeError(f"a request for {output_tokens} tokens got {made}")


async def serve_requests(config: Any) -> None:
    from vllm.usage.usage_lib import UsageContext
    from vllm.v1.engine.async_llm import AsyncLLM

    engine = AsyncLLM.from_vllm_config(config, usage_context=UsageContext.OPENAI_API_SERVER, disable_log_stats=True)
    # Alone, so that all other DP replicas are idle.
    await ask(engine, "alone", 12, 4)
    await asyncio.gather(*(ask(engine, f"burst {index}", *sizes) for index, sizes in enumerate(BURST)))
    await asyncio.gather(ask(engine, "aborted", 12, 50, ABORTED_AFTER_TOKENS), ask(engine, "last", 12, 6))
    coverage.note(True, f"Requests: one alone, then {len(BURST)} at once, then two of which one is aborted")
    while getattr(engine.engine_core, "engines_running", False):
        await asyncio.sleep(0.1)
    surroundings.begin_to_stop()
    engine.shutdown()


def serve(request: Request, folder: Path) -> None:
    surroundings.install(folder)
    kernels.install()
    coverage.install()
    import vllm

    config = flags.engine_config(request, folder)
    model = f"{config.model_config.architecture} ({config.model_config.runner_type})"
    coverage.note(True, f"vLLM {vllm.__version__} on its CUDA platform, with {model}")
    # Once here, and not in each worker.
    for name in (
        "vllm.v1.worker.gpu_worker",
        "vllm.v1.worker.gpu.model_runner",
        "vllm.v1.executor.multiproc_executor",
    ):
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(name)
    asyncio.run(serve_requests(config))


@contextlib.contextmanager
def prepared_engine(request: Request) -> Iterator[Callable[[], None]]:
    with tempfile.TemporaryDirectory(prefix="rankcast-", ignore_cleanup_errors=True) as folder:
        yield functools.partial(serve, request, Path(folder))
