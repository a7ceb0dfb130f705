"""A chat template gives the same text as in `transformers`, or is refused."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from random_templates import random_template
from transformers import AutoTokenizer

RENDER_CHATS = Path(os.environ.get("RANKCAST_BUILD", "build")) / "tests/render_chats"
REASONING_TEMPLATE = Path(__file__).parents[1] / "chat/reasoning.jinja"
WORDS = [
    *["Hello", "a", "it's", '"so"', "é", "日本語", "😀", "\\n", "{{ 1 }}", "{% if %}", "<b>&", "\0", "\x7f"],
    *[" ", "\n", "\n\n", "\r\n", "\t", "\x1f", "\x85", "\xa0", "\u200b", "\u2028", "\u3000"],
    *["<think>", "</think>", "<result>", "<|im_end|>"],
]


class Chat(NamedTuple):
    folder: Path
    messages: list[dict[str, Any]]
    adds_generation_prompt: bool
    variables: dict[str, Any]


def random_chat(rng: random.Random, folder: Path) -> Chat:
    def text() -> str:
        return "".join(rng.choices(WORDS, k=rng.randint(0, 6)))

    roles = ["system"] * rng.randint(0, 1) + (["user", "assistant"] * 3)[: rng.randint(1, 6)]
    if rng.random() < 0.3:
        roles[rng.randrange(len(roles))] = rng.choice(["system", "user", "assistant", "tool"])
    extras = [{}] * 6 + [{"name": None}, {"reasoning": text()}, {"thinking": "a", "reasoning_content": text()}]
    messages = [{"role": role, "content": text(), **rng.choice(extras)} for role in roles]
    variables = rng.choice([{}, {"enable_thinking": False, "x": "given"}, {"enable_thinking": True, "z": [1]}])
    return Chat(folder, messages, rng.random() < 0.7, variables)


def ask_ours(chats: list[Chat]) -> list[dict[str, str]]:
    requests = [
        [str(folder), json.dumps(messages), adds, json.dumps(more)] for folder, messages, adds, more in chats
    ]
    text = "".join(json.dumps(request) + "\n" for request in requests)
    answers = subprocess.run([RENDER_CHATS], input=text.encode(), stdout=subprocess.PIPE, check=True)
    return [json.loads(answer) for answer in answers.stdout.splitlines()]


def ask_library(tokenizer: Any, chat: Chat, template: str | None = None) -> str | None:
    """None if the template fails."""
    options = {"chat_template": template, "add_generation_prompt": chat.adds_generation_prompt, "tokenize": False}
    try:
        return str(tokenizer.apply_chat_template(chat.messages, **options, **chat.variables))
    except Exception:
        return None


def folder_with(template: str, folder: Path, tokenizer: Any) -> Path:
    folder.mkdir()
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer.special_tokens_map))
    (folder / "chat_template.jinja").write_bytes(template.encode())
    return folder


@pytest.fixture(scope="module")
def tokenizer(smollm2_folder: Path) -> Any:
    return AutoTokenizer.from_pretrained(smollm2_folder)


def test_whole_templates(tokenizer: Any, smollm2_folder: Path, tmp_path: Path) -> None:
    rng = random.Random(1)
    own = REASONING_TEMPLATE.read_text()
    for folder, template in [(smollm2_folder, None), (folder_with(own, tmp_path / "own", tokenizer), own)]:
        chats = [random_chat(rng, folder) for _ in range(200)]
        for chat, ours in zip(chats, ask_ours(chats), strict=True):
            assert ours.get("text") == ask_library(tokenizer, chat, template), (chat, ours)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_random_templates(tokenizer: Any, tmp_path: Path) -> None:
    rng = random.Random(2)
    templates = [random_template(rng) for _ in range(500)]
    chats = [
        random_chat(rng, folder_with(text, tmp_path / str(at), tokenizer)) for at, text in enumerate(templates)
    ]
    equal = 0
    for template, chat, ours in zip(templates, chats, ask_ours(chats), strict=True):
        expected = ask_library(tokenizer, chat, template)
        if "text" in ours:
            assert ours["text"] == expected, (template, chat)
            equal += 1
        elif expected is not None:
            assert "cannot follow" in ours["refusal"], (template, chat, ours)
    assert equal > len(templates) / 2


TOKENS = "{{ bos_token }} {{ eos_token }} {{ pad_token is defined }} {{ image_token }} {{ add_bos_token }}"
LEGACY_TOKENS = json.dumps({"bos_token": {"content": "<old>"}, "pad_token": "<pad>", "image_token": "<old image>"})
NAMED = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": TOKENS}]


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({"chat_template": NAMED, "add_bos_token": True, "extra_special_tokens": {"image_token": "<i>"}}, {}),
        ({"chat_template": TOKENS, "image_token": "<i>"}, {"special_tokens_map.json": LEGACY_TOKENS}),
        ({"chat_template": TOKENS, "added_tokens_decoder": {}}, {"special_tokens_map.json": LEGACY_TOKENS}),
        ({"chat_template": "config"}, {"chat_template.jinja": "\ufeff" + TOKENS + "\r\n\r\n"}),
        ({}, {"chat_template.jinja": "file", "additional_chat_templates/default.jinja": TOKENS}),
    ],
)
def test_finding_the_template(
    settings: dict[str, Any], files: dict[str, str], smollm2_folder: Path, tmp_path: Path
) -> None:
    shutil.copy(smollm2_folder / "config.json", tmp_path)
    model = {"type": "BPE", "vocab": {"a": 0}, "merges": []}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"added_tokens": [], "model": model}))
    tokens = {"bos_token": "<s>", "eos_token": {"__type": "AddedToken", "content": "</s>"}, "pad_token": None}
    for name, text in {"tokenizer_config.json": json.dumps(tokens | settings), **files}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    chat = Chat(tmp_path, [{"role": "user", "content": "Hi"}], True, {})
    assert ask_ours([chat]) == [{"text": ask_library(AutoTokenizer.from_pretrained(tmp_path), chat)}]
