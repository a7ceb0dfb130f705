"""The engine against the `transformers` library: tokens, logits and text."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

# PyTorch's threads spin while they wait for each other, which is costly when other tests share the cores.
torch.set_num_threads(1)

PROGRAM = Path(os.environ.get("RANKCAST_BUILD", "build")) / "rankcast"
NEW_TOKENS = 32
PROMPTS = [
    "The capital of France is",
    "Once upon a time, in a village by the sea,",
    "def fibonacci(n):\n    ",
    "SELECT name, COUNT(*) FROM orders",
    "1, 1, 2, 3, 5, 8, 13,",
    "Translate into German: Good morning.",
    "日本の首都は",
    "Emoji that mean joy: 😀",
    "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n",
    "<|im_start|>user\nSay hello.<|im_end|>\n<|im_start|>assistant\n",
    "Water boils at",
    "#include <stdio.h>\n\nint main(",
    "Dear Sir or Madam,\n\n",
    "The three laws of motion are",
    "Ingredients:\n- 2 eggs\n-",
    "A",
    "  indented\ttext   with odd  spaces",
    "Q: What is 17 * 3?\nA:",
    "Él dijo que mañana",
    "Tensor parallelism splits each matrix of a model across several GPUs, so that every layer ends in an "
    "all-reduce. Pipeline parallelism gives each GPU some of the layers instead. Compared with the first, it",
]


def run(folder, *flags):
    done = subprocess.run([PROGRAM, "run", "--json", "--model", folder, *map(str, flags)], capture_output=True)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    return json.loads(done.stdout)


def run_with_logits(folder, scratch, *flags):
    outputs = run(folder, "--ignore-eos", "--logits-output", scratch / "logits", *flags)["outputs"]
    tokens = [output["token_ids"] for output in outputs]
    return tokens, np.fromfile(scratch / "logits", np.float32).reshape(len(tokens), len(tokens[0]), -1)


@functools.cache  # layouts that agree ask about the same tokens
def logits_after_each(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0].float()


def reference_logits(model, prompts, continuations):
    """What `transformers` gives at each of the engine's own steps."""
    rows = [
        logits_after_each(model, (*prompt, *tokens[:-1]))[len(prompt) - 1 :]
        for prompt, tokens in zip(prompts, continuations, strict=True)
    ]
    return torch.stack(rows).numpy()


def load(folder, dtype):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).eval()


@pytest.fixture(scope="module")
def smollm2(smollm2_folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm2_folder)
    flags = ["--output-len", NEW_TOKENS, *(word for prompt in PROMPTS for word in ("--prompt", prompt))]
    return load(smollm2_folder, torch.float32), tokenizer, [tokenizer.encode(text) for text in PROMPTS], flags


@pytest.mark.parametrize(("tp", "pp"), [(1, 1), (3, 1), (1, 2), (3, 2)])
def test_greedy_tokens_in_float32(smollm2_folder, smollm2, tmp_path, tp, pp):
    model, _, prompts, flags = smollm2
    tokens, logits = run_with_logits(smollm2_folder, tmp_path, *flags, "--dtype", "float32", "--tp", tp, "--pp", pp)
    expected = reference_logits(model, prompts, tokens)
    best_two = np.sort(expected, axis=-1)[..., -2:]
    print(f"largest logit error {np.abs(logits - expected).max():.2g}, nearest tie {np.diff(best_two).min():.2g}")
    np.testing.assert_allclose(logits, expected, atol=1e-3)
    # Each token is the reference's choice after the same prefix, so its own greedy run would give them all.
    assert tokens == expected.argmax(axis=-1).tolist()


def test_default_path_is_no_further_off_than_transformers_in_bf16(smollm2_folder, smollm2, tmp_path):
    model, _, prompts, flags = smollm2
    tokens, logits = run_with_logits(smollm2_folder, tmp_path, *flags)
    exact = reference_logits(model, prompts, tokens)
    ours = np.abs(logits - exact)
    theirs = np.abs(reference_logits(load(smollm2_folder, torch.bfloat16), prompts, tokens) - exact)
    print(f"mean error {ours.mean():.3f} against {theirs.mean():.3f}")
    print(f"largest error {ours.max():.2f} against {theirs.max():.2f}")
    assert ours.mean() <= theirs.mean()
    assert ours.max() <= theirs.max()


def test_text_ends_and_streams_as_transformers_decodes_it(smollm2_folder, smollm2):
    _, tokenizer, _, flags = smollm2
    command = [PROGRAM, "run", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "--stream", *map(str, flags)]
    streamed = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    outputs = run(smollm2_folder, *flags)["outputs"]
    assert streamed.startswith("".join(output["text"] + "\n" for output in outputs))
    for output in outputs:
        assert output["text"] == tokenizer.decode(output["token_ids"], skip_special_tokens=True)
        assert len(output["token_ids"]) == NEW_TOKENS or output["token_ids"][-1] == tokenizer.eos_token_id
    assert any(len(output["token_ids"]) < NEW_TOKENS for output in outputs)


@pytest.mark.parametrize("layout", [(), ("--tp", 3), ("--pp", 2)])
def test_a_rank_holds_little_beyond_its_weights_and_cache(smollm2_folder, layout):
    for rank in run(smollm2_folder, "--num-prompts", 16, "--input-len", 512, "--output-len", 4, *layout)[
        "rank_memory"
    ]:
        assert rank["weights"] < rank["peak_resident"] <= 1.15 * (rank["weights"] + rank["kv_cache"]) + 100e6


LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
QWEN3_MOE = {"head_dim": 24, "num_experts": 10, "num_experts_per_tok": 3, "moe_intermediate_size": 40}
TINY_MODELS = {
    "llama": (
        "Llama",
        torch.float32,
        {"attention_bias": True, "rope_scaling": {"rope_type": "linear", "factor": 2.0}},
    ),
    "llama3": (
        "Llama",
        torch.bfloat16,
        {"tie_word_embeddings": True, "rope_scaling": LLAMA3 | {"original_max_position_embeddings": 64}},
    ),
    "llama-dynamic": ("Llama", torch.float16, {"rope_scaling": {"rope_type": "dynamic", "factor": 2.0}}),
    "mistral": ("Mistral", torch.float16, {"sliding_window": 19, "rope_theta": 500.0}),
    "qwen2": ("Qwen2", torch.bfloat16, {"use_sliding_window": True, "sliding_window": 11, "max_window_layers": 1}),
    "qwen3": (
        "Qwen3",
        torch.float32,
        {
            "head_dim": 24,
            "rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64},
        },
    ),
    "mixtral": ("Mixtral", torch.bfloat16, {"num_local_experts": 6, "num_experts_per_tok": 2}),
    "qwen3-moe": ("Qwen3Moe", torch.float32, QWEN3_MOE | {"norm_topk_prob": True}),
    "qwen3-moe-unnormalised": ("Qwen3Moe", torch.float16, QWEN3_MOE | {"norm_topk_prob": False}),
}
DENSE_LAYOUTS = ["--tp 1", "--tp 2", "--tp 4 --pp 2"]
EXPERT_LAYOUTS = ["--tp 1", "--tp 2 --dp 2 --couple-replicas", "--tp 2 --pp 2 --dp 2 --enable-expert-parallel"]


def tiny_model(name):
    family, dtype, settings = TINY_MODELS[name]
    sizes = {"hidden_size": 96, "intermediate_size": 136, "num_hidden_layers": 3, "vocab_size": 333}
    heads = {"num_attention_heads": 8, "num_key_value_heads": 2, "max_position_embeddings": 256}
    torch.manual_seed(0)
    config = getattr(transformers, family + "Config")(**sizes, **heads, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    # The library starts biases at 0 and norms at 1, which would hide a mistake in either.
    for parameter_name, parameter in model.named_parameters():
        parameter.data.normal_(1 if "norm" in parameter_name else 0, 0.15)
    return model.to(dtype)


def check_layouts(name, model, folder):
    prompts = [torch.randint(333, (length,)).tolist() for length in (1, 17, 90)]
    flags = [word for prompt in prompts for word in ("--prompt-token-ids", ",".join(map(str, prompt)))]
    flags += ["--dtype", "float32", "--output-len", 8, "--max-num-batched-tokens", 40]
    for layout in EXPERT_LAYOUTS if "num_experts_per_tok" in TINY_MODELS[name][2] else DENSE_LAYOUTS:
        tokens, logits = run_with_logits(folder, folder, *flags, *layout.split())
        np.testing.assert_allclose(logits, reference_logits(model, prompts, tokens), atol=2e-4)


@pytest.mark.parametrize("name", TINY_MODELS)
def test_tiny_random_model(name, tmp_path):
    tiny_model(name).save_pretrained(tmp_path, max_shard_size="200KB")
    check_layouts(name, load(tmp_path, torch.float32), tmp_path)


def in_fp8(matrix, block):
    """The stored values and scales, and what they stand for. Blocks at the edges are short."""
    rows, columns = (side or whole for side, whole in zip(block, matrix.shape, strict=True))
    scales = torch.nn.functional.max_pool2d(matrix.abs()[None], (rows, columns), ceil_mode=True)[0] / 448
    spread = scales.repeat_interleave(rows, 0).repeat_interleave(columns, 1)[: matrix.shape[0], : matrix.shape[1]]
    values = (matrix / spread).to(torch.float8_e4m3fn)
    return values, scales.reshape(()) if block == (None, None) else scales, values.float() * spread


def save_in_fp8(name, folder, block, scale_name, quantization, in_modelopts_layout=False):
    """Returns `transformers`' model with the widened weights."""
    tiny_model(name).float().save_pretrained(folder)
    weights = folder / "model.safetensors"
    widened = safetensors.torch.load(weights.read_bytes())
    stored = dict(widened)
    for key in [key for key in widened if key.endswith("_proj.weight")]:
        stored[key], stored[key + scale_name], widened[key] = in_fp8(widened[key], block)
        if in_modelopts_layout:
            stored[key + scale_name] = stored[key + scale_name][:, None, :, None]
    safetensors.torch.save_file(widened, weights, {"format": "pt"})
    model = load(folder, torch.float32)
    weights.unlink()  # the model may still map it
    safetensors.torch.save_file(stored, weights)
    if in_modelopts_layout:
        (folder / "hf_quant_config.json").write_text(json.dumps({"quantization": quantization}))
    else:
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"quantization_config": quantization}))
    return model


@pytest.mark.parametrize(
    ("name", "block", "scale_name"),
    [
        ("llama", (None, None), "_scale"),
        ("qwen3", (1, None), "_scale"),
        ("qwen3", (16, 2), "_scale_inv"),
        ("qwen3-moe", (None, None), "_scale"),
        ("qwen3-moe", (2, 10), "_scale_inv"),
    ],
)
def test_fp8_checkpoint(name, block, scale_name, tmp_path):
    quantization = {"quant_method": "fp8"} | ({"weight_block_size": block} if all(block) else {})
    check_layouts(name, save_in_fp8(name, tmp_path, block, scale_name, quantization), tmp_path)


def test_fp8_blocks_as_modelopt_saves_them(tmp_path):
    model = save_in_fp8("llama", tmp_path, (128, 128), "_scale", {"quant_algo": "FP8_PB_WO"}, True)
    check_layouts("llama", model, tmp_path)


@pytest.mark.parametrize(
    ("more", "words"),
    [({"transform_config": {"config_groups": {}}}, "rotations"), ({"transform_config": {}}, "pre_quant_scale")],
)
def test_fp8_that_changes_a_products_inputs_is_refused(more, words, tmp_path):
    save_in_fp8("llama", tmp_path, (None, None), "_scale", {"quant_method": "fp8"} | more)
    weights = tmp_path / "model.safetensors"
    stored = safetensors.torch.load(weights.read_bytes()) | {
        "model.layers.0.mlp.up_proj.pre_quant_scale": torch.ones(1)
    }
    weights.unlink()
    safetensors.torch.save_file(stored, weights)
    done = subprocess.run([PROGRAM, "run", "--model", tmp_path, "--prompt-token-ids", "1"], capture_output=True)
    assert done.returncode == 2
    assert words in done.stderr.decode()


@pytest.mark.parametrize(("scale_name", "words"), [("_scale_inv", "its scales' shape"), ("_gain", "has neither")])
def test_fp8_without_fitting_scales_is_refused(scale_name, words, tmp_path):
    save_in_fp8("llama", tmp_path, (16, 16), scale_name, {"quant_method": "fp8", "weight_block_size": [32, 32]})
    done = subprocess.run([PROGRAM, "run", "--model", tmp_path, "--prompt-token-ids", "1"], capture_output=True)
    assert done.returncode == 2
    assert words in done.stderr.decode()
