"""OpenAI's own client against `rankcast serve`, on SmolLM2 and on the simulated back end."""

import concurrent.futures
import sys
from pathlib import Path

import openai
import pytest
from test_transformers import PROGRAM, PROMPTS, run
from transformers import AutoTokenizer

sys.path.insert(0, str(Path(__file__).parents[2] / "server"))
from running_server import SIMULATED, RunningServer

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # as OpenAI now calls its completions

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
DOCUMENTED = "rankcast serve --model HuggingFaceTB/SmolLM2-135M-Instruct --pp 2"
CHAT = [
    {"role": "user", "content": "Name a colour."},
    {"role": "assistant", "content": "Blue."},
    {"role": "user", "content": "What is the capital of Jap\u00e1n?"},
]


def client_of(flags):
    with RunningServer(PROGRAM, f"{flags} --api-key sk-test") as server:
        yield openai.OpenAI(base_url=f"{server.url}/v1", api_key="sk-test", max_retries=0)


@pytest.fixture(scope="module")
def real(smollm2_folder):
    yield from client_of(DOCUMENTED.removeprefix("rankcast serve"))


@pytest.fixture(scope="module")
def simulated(smollm2_folder):
    yield from client_of(f"{SIMULATED} --tokenizer {smollm2_folder} --served-model-name {SMOLLM2}")


def test_greedy_text_is_that_of_run_at_any_concurrency(real, smollm2_folder):
    flags = [word for prompt in PROMPTS for word in ("--prompt", prompt)]
    expected = [output["text"] for output in run(smollm2_folder, "--pp", 2, "--output-len", 24, *flags)["outputs"]]

    def text(prompt):
        return real.completions.create(model=SMOLLM2, prompt=prompt, max_tokens=24, temperature=0).choices[0].text

    for connections, count in ((1, 2), (3, 5), (20, 20)):
        with concurrent.futures.ThreadPoolExecutor(connections) as pool:
            assert list(pool.map(text, PROMPTS[:count])) == expected[:count]


def test_chat_answers_the_prompt_that_transformers_makes(real, smollm2_folder):
    ids = AutoTokenizer.from_pretrained(smollm2_folder).apply_chat_template(CHAT, add_generation_prompt=True)
    plain = real.completions.create(model=SMOLLM2, prompt=ids["input_ids"], max_tokens=99, temperature=0)
    chat = real.chat.completions.create(model=SMOLLM2, messages=CHAT, temperature=0)
    assert (chat.choices[0].message.content, chat.usage) == (plain.choices[0].text, plain.usage)
    assert chat.choices[0].finish_reason == "stop" and "Tokyo" in plain.choices[0].text
    more = {"max_tokens": chat.usage.completion_tokens + 3, "extra_body": {"ignore_eos": True}}
    longer = real.chat.completions.create(model=SMOLLM2, messages=CHAT, temperature=0, **more)
    assert (longer.choices[0].finish_reason, longer.usage.completion_tokens) == ("length", more["max_tokens"])


def test_a_developers_words_join_the_systems_where_the_template_lacks_that_role(real):
    def answer(*messages):
        chat = real.chat.completions.create(model=SMOLLM2, messages=list(messages), temperature=0, max_tokens=8)
        return chat.choices[0].message.content, chat.usage

    question = {"role": "user", "content": "Name a city."}
    assert answer(
        {"role": "system", "content": "Be brief."}, question, {"role": "developer", "content": "Use French."}
    ) == answer({"role": "system", "content": "Be brief.\n\nUse French."}, question)


@pytest.mark.parametrize("backend", ["real", "simulated"])
def test_streams_models_and_errors(backend, request, smollm2_folder):
    client = request.getfixturevalue(backend)
    assert [model.id for model in client.models.list()] == [SMOLLM2]
    fields = {"model": SMOLLM2, "messages": CHAT, "max_completion_tokens": 6, "temperature": 0}
    whole = client.chat.completions.create(**fields)
    ids = AutoTokenizer.from_pretrained(smollm2_folder).apply_chat_template(CHAT, add_generation_prompt=True)
    assert whole.usage.prompt_tokens == len(ids["input_ids"])
    chunks = list(client.chat.completions.create(**fields, stream=True, stream_options={"include_usage": True}))
    assert "".join(chunk.choices[0].delta.content for chunk in chunks[:-1]) == whole.choices[0].message.content
    assert chunks[-1].usage == whole.usage
    # A client sends the answer back as it got it.
    client.chat.completions.create(**{**fields, "messages": [*CHAT, whole.choices[0].message, CHAT[0]]})
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(**fields, frequency_penalty=1)
    assert refusal.value.param == "frequency_penalty"
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
