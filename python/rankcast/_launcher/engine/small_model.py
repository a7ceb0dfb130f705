"""Shrinks a model's config. The counts of heads and experts stay, since the layout has to divide them."""

from typing import Any

Config = dict[str, Any]
HEAD_SIZE = 16
VOCABULARY = 1024
MOST_LAYERS = 12
LAYER_COUNTS = ("num_hidden_layers", "n_layer", "num_layers")
WIDTHS = ("intermediate_size", "moe_intermediate_size", "shared_expert_intermediate_size", "intermediate_size_mlp")
OF_THE_CHECKPOINT = ("quantization_config", "compression_config", "auto_map")


def layers_to_keep(config: Config, layers: int, stages: int) -> int:
    """Enough for each stage, and for every kind of layer."""
    kinds = config.get("layer_types") or []
    first_of_each = max((kinds.index(kind) for kind in kinds), default=0)
    periods = [
        config.get(key) or 1
        for key in ("full_attention_interval", "decoder_sparse_step", "interleave_moe_layer_step")
    ]
    return min(layers, max(2, stages, min(MOST_LAYERS, max(first_of_each + 1, *periods))))


def shrink_decoder(config: Config, stages: int, shards: int) -> None:
    for key in (key for key in LAYER_COUNTS if key in config):
        layers = config[key]
        config[key] = layers_to_keep(config, layers, stages)
        for name, value in config.items():
            if isinstance(value, list) and len(value) == layers and name != "architectures":
                config[name] = value[: config[key]]
    if config.get("first_k_dense_replace"):
        config["first_k_dense_replace"] = 1
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    # Latent attention and some rotary embeddings have sizes that are tied to the heads'.
    if (
        "num_attention_heads" in config
        and not config.get("kv_lora_rank")
        and not any(isinstance(one, list) for one in rope.values())
    ):
        config["head_dim"] = HEAD_SIZE
    elif "num_attention_heads" in config and not config.get("kv_lora_rank"):
        config["head_dim"] = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    if "num_attention_heads" in config:
        config["hidden_size"] = config["num_attention_heads"] * HEAD_SIZE
    for key in (key for key in WIDTHS if config.get(key)):
        config[key] = 16 * shards
    config["vocab_size"] = min(config.get("vocab_size", VOCABULARY), VOCABULARY)
    config.update(
        {key: 0 for key in ("pad_token_id", "bos_token_id", "eos_token_id") if config.get(key) is not None}
    )


def shrunken(config: Config, stages: int, shards: int) -> Config:
    small = {key: value for key, value in config.items() if key not in OF_THE_CHECKPOINT}
    if isinstance(small.get("text_config"), dict):
        small["text_config"] = shrunken(small["text_config"], stages, shards)
    else:
        shrink_decoder(small, stages, shards)
    return small


def describe(small: Config) -> str:
    decoder = small.get("text_config") or small
    layers = next((decoder[key] for key in LAYER_COUNTS if key in decoder), "its")
    return f"{layers} layers of width {decoder.get('hidden_size')}, with dummy weights and no quantization"
