"""Has vLLM's own parser read the user's flags, and changes those that cannot hold on this machine."""

import copy
import json
import sys
from pathlib import Path
from typing import Any

from rankcast._launcher.engine import small_model
from rankcast._launcher.engine.coverage import note_left_out, note_replaced
from rankcast._launcher.events import Ending
from rankcast._launcher.link import link
from rankcast._launcher.request import Request

CONTEXT_TOKENS = 512
BATCH_TOKENS = 128
SEQUENCES = 8
BLOCKS = 512
LOOPBACK = "127.0.0.1"
NEED_SERVERS = {
    "kv_transfer_config": None,
    "ec_transfer_config": None,
    "kv_events_config": None,
    "kv_offloading_size": None,
    "lora_modules": None,
    "enable_elastic_ep": False,
    "enable_sleep_mode": False,
    "headless": False,
    "nnodes": 1,
    "node_rank": 0,
    "data_parallel_rank": None,
    "data_parallel_start_rank": None,
    "data_parallel_hybrid_lb": False,
    "data_parallel_external_lb": False,
}
"""Each with the value that turns it off."""
OF_THE_SERVER = {
    "load_format": "dummy",
    "model_loader_extra_config": {},
    "skip_tokenizer_init": True,
    "tokenizer": None,
    "tokenizer_mode": "auto",
    "revision": None,
    "hf_config_path": None,
    "trust_remote_code": False,
    "generation_config": "vllm",
    "reasoning_parser": "",
    "quantization": None,
    "kv_cache_dtype": "auto",
    "language_model_only": True,
    "otlp_traces_endpoint": None,
    "numa_bind": False,
    "master_addr": LOOPBACK,
    "data_parallel_address": None,
    "data_parallel_rpc_port": None,
    "disable_custom_all_reduce": True,
    "enable_extensible_kv_cache": False,
    "num_gpu_blocks_override": BLOCKS,
    "max_model_len": CONTEXT_TOKENS,
    "disable_log_stats": True,
    "use_tqdm_on_load": False,
}


def refused(error: BaseException) -> Ending:
    first, *rest = str(error).strip().splitlines() or [type(error).__name__]
    return Ending(
        "failed",
        f"does not start, because vLLM refuses its flags: {first.rstrip('.')}",
        tuple(rest),
        "correct the launch line",
    )


def parsed(request: Request, folder: Path) -> Any:
    from vllm.entrypoints.cli import serve

    words = list(request.arguments)
    if request.server_config:
        (file := folder / "server.yaml").write_text(request.server_config)
        place = next(
            (index for index, word in enumerate(words) if word.partition("=")[0] == "--config"), len(words)
        )
        words[place : place + (2 if words[place:][:1] == ["--config"] else 1)] = ["--config", str(file)]
    sys.argv = ["vllm", "serve", *words]
    parser = serve.FlexibleArgumentParser(prog="vllm")
    command = serve.ServeSubcommand()
    subparser = command.subparser_init(parser.add_subparsers(dest="subparser"))
    parser.error = subparser.error = lambda message: link.stop(refused(ValueError(message)))
    # The parser hands out its defaults, which a config then changes in place.
    return copy.deepcopy(parser.parse_args(sys.argv[1:]))


def turn_off_what_needs_servers(flags: Any) -> None:
    for name, off in NEED_SERVERS.items():
        if getattr(flags, name, off) not in (off, None):
            note_left_out("--" + name.replace("_", "-"), "one server runs alone, without it")
            setattr(flags, name, off)
    for name in ("distributed_executor_backend", "data_parallel_backend"):
        if getattr(flags, name) not in (None, "mp", "uni"):
            note_left_out(f"--{name.replace('_', '-')} {getattr(flags, name)}", "mp runs in its place")
            setattr(flags, name, "mp")
    if flags.data_parallel_size_local not in (None, flags.data_parallel_size):
        note_left_out("--data-parallel-size-local", "all replicas run on one node")
        flags.data_parallel_size_local = None
    if getattr(flags, "all2all_backend", None) not in (None, "auto", "allgather_reducescatter", "naive"):
        note_left_out(f"--all2all-backend {flags.all2all_backend}", "allgather_reducescatter runs in its place")
        flags.all2all_backend = "allgather_reducescatter"
    elif getattr(flags, "all2all_backend", None) == "auto" and flags.enable_expert_parallel:
        note_replaced("Any all-to-all kernel that --all2all-backend auto would pick: allgather_reducescatter runs")
    if (flags.speculative_config or {}).get("model") not in (None, "ngram"):
        note_left_out("--speculative-config", "a draft model of its own is not loaded")
        flags.speculative_config = None


def limit_sizes(flags: Any) -> None:
    is_chunked = flags.enable_chunked_prefill is not False
    flags.max_num_seqs = min(flags.max_num_seqs or SEQUENCES, SEQUENCES)
    flags.max_num_batched_tokens = (
        min(flags.max_num_batched_tokens or BATCH_TOKENS, BATCH_TOKENS) if is_chunked else CONTEXT_TOKENS
    )
    sizes = f"at most {flags.max_num_seqs} sequences and {flags.max_num_batched_tokens} tokens a batch"
    note_replaced(f"Sizes: {sizes}. Whether the real model fits in memory is not checked")


def leave_out_the_compiler(flags: Any) -> None:
    from vllm.config import CompilationMode, CUDAGraphMode

    compilation = flags.compilation_config
    is_eager = flags.enforce_eager or getattr(flags, "optimization_level", None) == 0
    if not is_eager and compilation.mode != CompilationMode.NONE:
        note_replaced("torch.compile, with its fusions and piecewise CUDA graphs: the model runs as it is written")
    compilation.mode = CompilationMode.NONE
    if not is_eager and compilation.cudagraph_mode != CUDAGraphMode.NONE:
        compilation.cudagraph_mode = CUDAGraphMode.FULL_DECODE_ONLY
    compilation.cudagraph_capture_sizes = compilation.max_cudagraph_capture_size = None
    flags.cudagraph_capture_sizes = flags.max_cudagraph_capture_size = None


def with_architecture(model: small_model.Config) -> small_model.Config:
    """rankcast's built-in configs name none, and vLLM would then serve embeddings."""
    from transformers.models.auto import modeling_auto

    names = {**modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES}
    if "text_config" in model:
        names |= modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    if not model.get("architectures") and model.get("model_type") not in names:
        link.give_up("finds no `architectures` in the model's config", "give the model's own folder with --model")
    return model | {"architectures": model.get("architectures") or [names[model["model_type"]]]}


def config_with(flags: Any, model: small_model.Config, folder: Path) -> Any:
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.usage.usage_lib import UsageContext

    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(model))
    flags = copy.deepcopy(flags)
    flags.model = str(folder)
    return AsyncEngineArgs.from_cli_args(flags).create_engine_config(UsageContext.OPENAI_API_SERVER)


def engine_config(request: Request, folder: Path) -> Any:
    flags = parsed(request, folder)
    turn_off_what_needs_servers(flags)
    vars(flags).update({name: value for name, value in OF_THE_SERVER.items() if name in vars(flags)})
    limit_sizes(flags)
    leave_out_the_compiler(flags)
    link.gpus_on_node = flags.tensor_parallel_size * flags.pipeline_parallel_size * flags.data_parallel_size
    link.gpus_on_node *= getattr(flags, "prefill_context_parallel_size", 1)
    model = with_architecture(json.loads(request.model_config))
    small = small_model.shrunken(model, flags.pipeline_parallel_size, link.gpus_on_node)
    note_replaced(f"The model: {small_model.describe(small)}")
    try:
        return config_with(flags, small, folder / "model")
    except ValueError as error:
        if is_about_layout(error):
            link.stop(refused(error))
        raise


def is_about_layout(error: ValueError) -> bool:
    """The shrunken model keeps the heads and the experts, so these refusals hold for the real one too."""
    return "divisible" in str(error) and ("heads" in str(error) or "experts" in str(error))
