"""First inputs for the readers of `rankcast serve`."""

import json

OPTIONS = {
    "model": "m",
    "max_tokens": 5,
    "temperature": 0.5,
    "top_k": 3,
    "top_p": 0.9,
    "seed": -1,
    "stop": ["ab", "\u00e9"],
    "stop_token_ids": [1],
    "ignore_eos": True,
    "stream": True,
    "stream_options": {"include_usage": True, "continuous_usage_stats": False},
    "cache_salt": "s",
    "n": 1,
    "response_format": {"type": "text"},
}
MESSAGES = [
    {"role": "system", "content": "Be brief.", "name": "a"},
    {"role": "assistant", "content": "x</think> y", "tool_calls": [], "reasoning_content": "r"},
    {"role": "user", "content": [{"type": "text", "text": "Hello"}]},
]
TEMPLATES = [
    "{% for m in messages[::-1] if m.role != 'x' %}{{ loop.index0 ~ m['content'].strip(' ')[1:] }}{% endfor %}",
    "{%- set ns = namespace(n=0) -%}{% for i in range(3) %}{% set ns.n = ns.n + i * 2 % 5 %}{% break %}"
    "{% endfor %}",
    "{% macro f(a, b=1) %}{{ a | tojson(indent=2) if b else none }}{% endmacro %}{{ f({'k': [1, true]}) }}{# c #}",
    "{% if x is not defined and 'a' in messages[1].content.split('\\n') %}{{ strftime_now('%Y') }}{% elif 1 %}"
    "{{ raise_exception('no') }}{% endif %}{{ messages | map(attribute='role') | join(',') | upper | length }}",
]


def server_seeds():
    prompts = [{"prompt": "Once upon"}, {"prompt": [[1, 2, 299]]}, {"messages": MESSAGES}]
    prompts.append({"messages": MESSAGES, "chat_template_kwargs": {"enable_thinking": False}})
    requests = [json.dumps({**prompt, **options}) for prompt in prompts for options in ({}, OPTIONS)]
    return {"api-requests": requests, "chat-templates": TEMPLATES}
