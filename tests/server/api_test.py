"""What `rankcast serve` answers, and what it refuses. Usage: api_test.py PROGRAM"""

import concurrent.futures
import contextlib
import json
import resource
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from running_server import ROOT, SIMULATED, TINY, RunningServer, events_in, wait_for

PROGRAM = Path(sys.argv.pop(1)).resolve()
PROMPTS = [[(7 * seed + 3 * place) % 300 for place in range(5 + 9 * seed)] for seed in range(8)]
HELLO = [{"role": "user", "content": "Hello"}]
ENDLESS = {"prompt": [1], "max_tokens": 30000, "stream": True}


def command(line):
    return subprocess.run([PROGRAM, *shlex.split(line)], capture_output=True, text=True, timeout=120)


def texts_of_run(flags, prompts):
    """Without a tokenizer, the server writes each id after a space."""
    given = " ".join(f"--prompt-token-ids {','.join(map(str, prompt))}" for prompt in prompts)
    outputs = json.loads(command(f"run {flags} {given} --output-len 12 --json").stdout)["outputs"]
    return ["".join(f" {token}" for token in output["token_ids"]) for output in outputs]


def raw_answer(server, request):
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        connection.sendall(request)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))


class ServerCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(RunningServer(PROGRAM, cls.flags))


class RealEngine(ServerCase):
    flags = f"{TINY} --pp 2 --dtype float32 --engine vllm"

    def test_greedy_text_is_that_of_run_beside_requests_that_sample(self):
        requests = [{"prompt": prompt, "temperature": heat} for prompt in PROMPTS for heat in (0, 5)]
        with concurrent.futures.ThreadPoolExecutor(len(requests)) as pool:
            texts = list(pool.map(lambda fields: self.server.text(max_tokens=12, **fields), requests))
        self.assertEqual(texts[::2], texts_of_run(f"{TINY} --dtype float32", PROMPTS))
        self.assertTrue(all(greedy != drawn for greedy, drawn in zip(texts[::2], texts[1::2], strict=True)))

    def test_each_request_has_its_own_sampling(self):
        def text(**fields):
            return self.server.text(prompt=PROMPTS[0], max_tokens=12, **fields)

        drawn = texts_of_run(f"{TINY} --dtype float32 --temperature 2 --top-k 50 --top-p 0.9", PROMPTS[:1])
        self.assertEqual([text(temperature=2, top_k=50, top_p=0.9, seed=0)], drawn)
        self.assertNotEqual(text(temperature=2, seed=0), text(temperature=2, seed=1))
        self.assertNotEqual(text(), text())
        self.assertNotEqual(text(seed=-1), text(seed=-1))
        self.assertEqual({text(top_k=1), text(top_p=0)}, {text(temperature=0)})

    def test_it_stops_at_a_string_or_a_token(self):
        fields = {"prompt": PROMPTS[1], "max_tokens": 40, "seed": 3, "temperature": 9}
        whole = self.server.text(**fields)
        words = whole.split()
        stop = f"{words[5][-1]} {words[6]} {words[7][0]}"
        answer = self.server.complete(**fields, stop=["never", stop])
        self.assertEqual(answer["choices"][0]["text"], whole[: whole.index(stop)])
        self.assertEqual((answer["choices"][0]["finish_reason"], answer["usage"]["completion_tokens"]), ("stop", 8))
        chunks = self.server.stream(**fields, stop=stop)
        self.assertEqual("".join(chunk["choices"][0]["text"] for chunk in chunks), whole[: whole.index(stop)])
        cut = self.server.text(**fields, stop_token_ids=[int(words[9])])
        self.assertEqual(cut.split(), words[: words.index(words[9])])

    def test_a_client_that_leaves_frees_its_blocks(self):
        for streams in (True, False):
            aborted = sum(self.server.metric("vllm:request_success_total", "abort"))
            with contextlib.closing(self.server.send("/v1/completions", {**ENDLESS, "stream": streams})):
                wait_for(lambda: self.server.metric("vllm:kv_cache_usage_perc")[0] > 0)
            wait_for(self.server.is_idle, 10)
            self.assertEqual(sum(self.server.metric("vllm:request_success_total", "abort")), aborted + 1)

    def test_prompts_share_blocks_only_under_one_salt(self):
        def cached_tokens(**fields):
            before = self.server.metric("vllm:prefix_cache_hits_total")[0]
            self.server.complete(prompt=[9] * 70, max_tokens=1, **fields)
            return self.server.metric("vllm:prefix_cache_hits_total")[0] - before

        self.assertEqual([cached_tokens(), cached_tokens(), cached_tokens(cache_salt="mine")], [0, 64, 0])


class Replicas(unittest.TestCase):
    def test_a_cache_aware_router_keeps_a_prefix_on_its_replica(self):
        for flags in (TINY, SIMULATED):
            with RunningServer(PROGRAM, f"{flags} --dp 2 --enable-prefix-caching --routing cache-aware") as server:
                for first in (1, 2, 2, 2, 1):
                    server.complete(prompt=[first] * 65, max_tokens=2)
                wait_for(server.is_idle)
                self.assertEqual(server.metric("vllm:request_success_total", "length"), [2, 3])
                self.assertEqual(server.metric("vllm:prefix_cache_hits_total"), [64, 128])
                self.assertEqual(server.metric("vllm:prefix_cache_queries_total"), [130, 195])

    def test_a_prompt_that_comes_back_from_host_memory_is_one_query(self):
        flags = f"{SIMULATED} --block-size 16 --num-gpu-blocks-override 9 --max-model-len 128 --kv-offload-gb 1"
        with RunningServer(PROGRAM, flags) as server:
            for first in (1, 2, 3, 1):
                server.complete(prompt=[first] * 97, max_tokens=2)
            wait_for(server.is_idle)
            self.assertEqual(server.metric("vllm:prefix_cache_hits_total"), [96])
            self.assertEqual(server.metric("vllm:prefix_cache_queries_total"), [4 * 97])

    def test_coupled_replicas_answer_while_one_is_idle_and_after_an_abort(self):
        flags = f"--model {ROOT}/examples/tiny-mixture --load-format dummy --dtype float32 --threads 1"
        with RunningServer(PROGRAM, f"{flags} --dp 2 --enable-expert-parallel --max-model-len 2048") as server:
            next(server.stream(prompt=[1], max_tokens=2000))
            texts = [server.text(prompt=prompt, max_tokens=12, temperature=0) for prompt in PROMPTS[:3]]
        self.assertEqual(texts, texts_of_run(flags, PROMPTS[:3]))


class Protocol(ServerCase):
    flags = f"{SIMULATED} --max-model-len 40000 --max-body-mb 1 --served-model-name 'a \"b\"'"

    def test_a_stream_has_a_chunk_for_each_step_and_then_the_usage(self):
        chunks = list(self.server.stream(messages=HELLO, max_tokens=5, stream_options={"include_usage": True}))
        choices = [chunk["choices"][0] for chunk in chunks[:-1]]
        self.assertEqual(choices[0]["delta"]["role"], "assistant")
        self.assertEqual(len("".join(choice["delta"]["content"] for choice in choices).split()), 5)
        self.assertEqual([choice["finish_reason"] for choice in choices], [None] * (len(choices) - 1) + ["length"])
        self.assertEqual((chunks[-1]["choices"], chunks[-1]["usage"]["completion_tokens"]), ([], 5))
        self.assertEqual(len({(chunk["id"], chunk["object"], chunk["model"]) for chunk in chunks}), 1)

    def test_the_name_stays_text(self):
        self.assertEqual(self.server.ask("/v1/models")[1]["data"][0]["id"], 'a "b"')
        self.assertEqual(self.server.complete(prompt="x", model='a "b"')["model"], 'a "b"')
        self.assertIn(r'model_name="a \"b\""', self.server.ask("/metrics")[1])

    def test_no_answer_comes_sooner_than_simulate_predicts(self):
        load = "--input-len 30000 --output-len 50 --num-prompts 1 --json"
        predicted = json.loads(command(f"simulate {SIMULATED.removeprefix('--backend simulated')} {load}").stdout)
        start = time.monotonic()
        times = [time.monotonic() - start for _ in self.server.stream(prompt=[5] * 30000, max_tokens=50)]
        self.assertGreater(1000 * times[0], 0.999 * predicted["mean_ttft_ms"])
        self.assertGreater(1000 * times[-1], 0.999 * predicted["mean_e2el_ms"])

    def test_fields_that_change_nothing_are_taken(self):
        self.server.complete(
            prompt=["x"], n=1, logprobs=None, repetition_penalty=1.0, logit_bias={}, user="u", max_tokens=2.0
        )
        parts = [{"role": "user", "content": [{"type": "text", "text": "x"}], "tool_calls": [], "refusal": None}]
        answer = self.server.complete(messages=parts, tools=[], response_format={"type": "text"})
        self.assertEqual(
            (answer["usage"]["completion_tokens"], answer["choices"][0]["finish_reason"]), (128, "stop")
        )

    def test_a_field_that_is_wrong_or_unsupported_is_named(self):
        wrong = [
            {"n": 2}, {"logprobs": 0}, {"echo": True}, {"presence_penalty": 0.5}, {"logit_bias": {"1": 5}},
            {"min_tokens": 3}, {"guided_json": {"type": "object"}}, {"tomorrows_field": False}, {"max_tokens": 0},
            {"max_tokens": 1.5}, {"max_tokens": 2**64 - 1}, {"temperature": -1}, {"top_p": "1"}, {"stream": 1},
            {"stop": [""]}, {"stop": {"a": "b"}}, {"prompt": ["a", "b"]}, {"prompt": [-1]}, {"prompt": [10**9]},
            {"prompt": ""}, {"prompt": None}, {"prompt": [1] * 39990}, {"stop_token_ids": [0.5]},
        ]  # fmt: skip
        for fields in wrong:
            status, answer = self.server.ask("/v1/completions", {"prompt": "x", "max_tokens": 16, **fields})
            self.assertEqual((status, answer["error"]["param"]), (400, *fields), answer)
        image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
        for fields, name in [
            ({"tools": [{"type": "function"}]}, "tools"),
            ({"response_format": {"type": "json_object"}}, "response_format"),
            ({"messages": image}, "messages[0].content[0].type"),
            ({"messages": [{"role": "tool", "content": "x"}]}, "messages[0].role"),
        ]:
            status, answer = self.server.ask("/v1/chat/completions", {"messages": HELLO, **fields})
            self.assertEqual((status, answer["error"]["param"]), (400, name), answer)

    def test_other_errors_have_their_own_status(self):
        for expected, path, body in [
            (404, "/v1/completions", {"prompt": "x", "model": "other"}),
            (404, "/v1/embeddings", {}),
            (405, "/v1/completions", None),
            (400, "/v1/completions", b'{"prompt": "\xff"}'),
            (400, "/v1/completions", b"[" * 100000),
            (400, "/v1/completions", b'{"seed": 1e999}'),
            (413, "/v1/completions", b" " * (3 << 20)),
            (413, "/v1/completions", iter([b" " * 65536] * 20)),
        ]:
            status, answer = self.server.ask(path, body)
            self.assertEqual((status, set(answer["error"])), (expected, {"message", "type", "param", "code"}))
        self.assertEqual(self.server.ask("/health", Cookie="x" * 20000)[0], 431)
        self.assertEqual(self.server.ask("/v1/completions", {"prompt": "x"}, Origin="https://example.com")[0], 403)

    def test_the_ways_in_which_clients_speak_http(self):
        body = b'{"prompt": "x", "max_tokens": 3, "stream": true}'
        post = b"POST /v1/completions?a=b HTTP/1.%d\r\n%sContent-Length: %d\r\n\r\n%s"
        last = b"HEAD /v1/models HTTP/1.1\r\nConnection: close\r\n\r\n"
        answers = raw_answer(self.server, post % (1, b"Expect: 100-continue\r\n", len(body), body) * 2 + last)
        self.assertEqual((answers.count(b"HTTP/1.1 200"), answers.count(b"HTTP/1.1 100")), (3, 2))
        self.assertEqual((answers.count(b"[DONE]"), answers[-4:]), (2, b"\r\n\r\n"))
        self.assertTrue(
            raw_answer(self.server, post % (0, b"", len(body), body)).endswith(b"}\n\ndata: [DONE]\n\n")
        )
        self.assertEqual(self.server.ask("/v1/completions", iter([b'{"prompt":', b'"x"}']))[0], 200)


class Limits(unittest.TestCase):
    def test_open_streams_do_not_keep_new_clients_waiting(self):
        clients = 2000
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        with RunningServer(PROGRAM, f"{SIMULATED} --dp 4") as server, contextlib.ExitStack() as stack:
            # So that all are waiting, however slowly this test connects.
            server.process.send_signal(signal.SIGSTOP)
            for _ in range(clients):
                connection = server.send("/v1/completions", {"prompt": [1], "max_tokens": 30000, "stream": True})
                stack.callback(connection.close)
            last = server.send("/metrics")
            stack.callback(last.close)
            server.process.send_signal(signal.SIGCONT)
            lines = last.getresponse().read().decode().splitlines()
        tokens = [float(line.split()[-1]) for line in lines if line.startswith("vllm:generation_tokens_total")]
        self.assertEqual(len(tokens), 4)
        self.assertLess(sum(tokens), 50 * clients)

    def test_a_reader_that_takes_nothing_holds_up_nobody_and_loses_nothing(self):
        # Each chunk holds the model's name, so these soon fill any socket.
        with RunningServer(PROGRAM, f"{SIMULATED} --served-model-name {'m' * 100000}") as server:
            stalled = server.send("/v1/completions", {"prompt": [1], "max_tokens": 300, "stream": True})
            self.assertEqual(server.complete(prompt=[1], max_tokens=400)["usage"]["completion_tokens"], 400)
            texts = [chunk["choices"][0]["text"] for chunk in events_in(stalled.getresponse())]
            stalled.close()
        self.assertEqual(len("".join(texts).split()), 300)
        self.assertLess(len(texts), 200)

    def test_past_the_limits_on_requests_and_connections(self):
        with RunningServer(PROGRAM, f"{SIMULATED} --max-open-requests 2 --max-connections 6") as server:
            with contextlib.ExitStack() as held:
                for _ in range(2):
                    held.callback(server.send("/v1/completions", ENDLESS).close)
                wait_for(lambda: server.metric("rankcast:open_requests") == [2])
                status, answer = server.ask("/v1/completions", {"prompt": "x"})
                self.assertEqual((status, answer["error"]["type"]), (429, "rate_limit_error"))
                self.assertIn("2 open requests", answer["error"]["message"])
                for _ in range(6):
                    held.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                self.assertIn("6 connections", server.ask("/health")[1]["error"]["message"])
            wait_for(lambda: server.ask("/v1/completions", {"prompt": "x"})[0] == 200)

    def test_a_key_guards_all_but_health(self):
        with RunningServer(PROGRAM, SIMULATED, VLLM_API_KEY="sk-S3CRET") as server:
            for given in ("", "Bearer", "Bearer sk-S3CRE", "Bearer sk-S3CRETsk-S3CRET", "Basic sk-S3CRET"):
                for path, body in (("/v1/completions", {"prompt": "x"}), ("/metrics", None), ("/v1/models", None)):
                    self.assertEqual(server.ask(path, body, Authorization=given)[0], 401)
            self.assertEqual(server.ask("/health")[0], 200)
            self.assertEqual(
                server.ask("/v1/completions", {"prompt": "x"}, Authorization="bearer sk-S3CRET")[0], 200
            )
            self.assertNotIn("S3CRET", server.log())

    def test_what_it_will_not_start_with(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for flags, words in [
                (f"{SIMULATED} --host 0.0.0.0", "--api-key"),
                (f"{SIMULATED} --host ::", "--api-key"),
                (f"{SIMULATED} --api-key ' '", "it is empty"),
                (f"{SIMULATED} --port {taken.getsockname()[1]}", "give a free port"),
                (f"{SIMULATED} --threads 2", "for the real engine"),
                (f"{SIMULATED} --tokenizer {ROOT}/examples", "no tokenizer.json"),
                (f"{TINY} --kv-cache-dtype fp8", "add --backend simulated"),
            ]:
                finished = command(f"serve {flags}")
                self.assertEqual(finished.returncode, 2)
                self.assertIn(words, finished.stderr)
        self.assertIn("only `serve`", command(f"run {TINY} --backend simulated").stderr)
        hangs = command(f"serve {SIMULATED} --tp 2 --stream-consumers rank0 --json")
        self.assertEqual((hangs.returncode, json.loads(hangs.stdout)["verdict"]), (1, "deadlock"))


class Descriptions(unittest.TestCase):
    def test_one_config_file_serves_both_kinds_of_back_end(self):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "a.yaml")
            model = f"model: {ROOT}/examples/tiny-model\nload-format: dummy\nmax-model-len: 512\n"
            file.write_text(f"{model}stream-interval: 4\ntopology: 1xL4\nbackend: simulated\n")
            with RunningServer(PROGRAM, f"--config {file}") as server:
                chunks = [chunk["choices"][0]["text"] for chunk in server.stream(prompt=[1], max_tokens=10)]
                self.assertLessEqual(len(chunks), 4)
                self.assertEqual(len("".join(chunks).split()), 10)
            with RunningServer(PROGRAM, f"--config {file} --backend cpu") as server:
                self.assertRegex(server.text(prompt=[1], max_tokens=3), r"^( \d+){3}$")

    def test_the_documented_deployments(self):
        for line in [
            "rankcast serve --backend simulated --launch 'vllm serve Qwen/Qwen3-32B -tp 2' --topology 2xH100-SXM",
            "rankcast serve --backend simulated --model deepseek-ai/DeepSeek-R1 --topology 72xGB200 --dp 72 --enable-expert-parallel --expert-exchange all-to-all",  # noqa: E501
        ]:
            with RunningServer(PROGRAM, line.removeprefix("rankcast serve")) as server:
                self.assertEqual(server.complete(messages=HELLO, max_tokens=4)["usage"]["completion_tokens"], 4)

    def test_the_loop_in_the_readme(self):
        serve = "build/rankcast serve --backend simulated --launch glm.yaml --topology 8xB200"
        validate = "build/rankcast validate --endpoint http://localhost:8000 --launch glm.yaml --topology 8xB200"
        layout = (
            "--model zai-org/GLM-5.2-FP8 --topology 8xB200 --tp 8 --enable-expert-parallel --max-model-len 16384"
        )
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            command(f"simulate {layout} --num-prompts 1 --manifest glm.yaml")
            with RunningServer(PROGRAM, serve.removeprefix("build/rankcast serve")) as server:
                line = validate.removeprefix("build/rankcast").replace("http://localhost:8000", server.url)
                rows = json.loads(command(f"{line} --num-prompts 2 --output-len 20 --json").stdout)["rows"]
        errors = {row["metric"]: row["error"] for row in rows}
        self.assertEqual(errors["kv_cache_tokens"], 0)
        self.assertIn("mean_tpot_ms", errors)

    def test_a_launch_line_names_the_model_but_does_not_open_the_port(self):
        line = "vllm serve Qwen/Qwen3-0.6B --host 0.0.0.0 --served-model-name small other"
        with RunningServer(PROGRAM, f"--backend simulated --launch '{line}' --topology 1xH100-SXM") as server:
            self.assertEqual(server.complete(prompt="x", max_tokens=1, model="other")["model"], "small")
            listed = [(card["id"], card["root"]) for card in server.ask("/v1/models")[1]["data"]]
            self.assertEqual(listed, [("small", "Qwen/Qwen3-0.6B"), ("other", "Qwen/Qwen3-0.6B")])
            flags = f"--launch '{line}' --topology 1xH100-SXM --num-prompts 1 --output-len 2 --json"
            result = json.loads(command(f"validate --endpoint {server.url} {flags}").stdout)
            self.assertEqual(result["verdict"], "ok")
            self.assertNotIn("other-model", [finding["id"] for finding in result["findings"]])


if __name__ == "__main__":
    unittest.main()
