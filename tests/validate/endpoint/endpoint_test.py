"""`validate` and `calibrate` against a mock of a running server. Usage: endpoint_test.py PROGRAM"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from mock_server import MockServer, token_chunk

PROGRAM = Path(sys.argv.pop(1)).resolve()
KEY = "sk-S3CRET"
SERVER = ["--launch", "vllm serve Qwen/Qwen3-8B", "--topology", "1xH100-SXM"]
SHORT_LOAD = ["--input-len", "50", "--output-len", "21", "--num-prompts", "4", "--max-concurrency", "2"]
WARM_UPS = 2


def messages(result, finding_id):
    return [finding["message"] for finding in result["findings"] if finding["id"] == finding_id]


def measured(result, metric):
    return {row["name"]: row["measured"] for row in result["rows"] if row["metric"] == metric}


class EndpointCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.server = self.another_server()

    def another_server(self):
        server = MockServer()
        self.addCleanup(server.close)
        server.chunk_tokens = 50
        return server

    def start(self, *flags, command="validate", url=None, **variables):
        return subprocess.Popen(
            [PROGRAM, command, "--endpoint", url or self.server.url, *SERVER, *flags, "--json"],
            env={**os.environ, "HF_HUB_OFFLINE": "1", "OPENAI_API_KEY": KEY, **variables},
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def finish(self, process):
        output, self.errors = process.communicate(timeout=120)
        self.status = process.returncode
        self.assertNotIn(KEY, output + self.errors)
        return json.loads(output) if self.status != 2 else None

    def result(self, *flags, **options):
        return self.finish(self.start(*flags, **options))

    def fail_from(self, first, fault):
        self.server.complete = lambda handler, body, number: (
            fault(handler) if number >= first else self.server.stream(handler, body, number)
        )


class Measuring(EndpointCase):
    def test_usual_loads_keep_to_their_stated_bounds_and_share_no_prompt(self):
        result = self.result()
        self.assertEqual(result["verdict"], "ok")
        bodies = self.server.bodies
        self.assertIn(f"{len(bodies) - WARM_UPS} requests go to {self.server.url}, up to 64 at a time", self.errors)
        self.assertLessEqual(self.server.most_in_flight, 64)
        self.assertLessEqual(max(len(body["prompt"]) + body["max_tokens"] for body in bodies), 2000)
        self.assertTrue(all(body["model"] == "chat" and body["ignore_eos"] for body in bodies))
        self.assertEqual(len(measured(result, "mean_ttft_ms")), 9)
        self.assertEqual(measured(result, "kv_cache_tokens"), {"start-up": 400000})
        self.assertEqual(messages(result, "other-traffic") + messages(result, "other-model"), [])
        self.result(*SHORT_LOAD)
        self.assertEqual(len({tuple(body["prompt"][:16]) for body in bodies}), len(bodies))

    def test_tokens_are_counted_by_usage_and_not_by_chunks(self):
        self.server.first_token_s, self.server.later_token_s, self.server.chunk_tokens = 0.3, 0.03, 10
        result = self.result(*SHORT_LOAD)
        # By chunks, TPOT would be 300 ms. The margins are for a busy machine.
        self.assertTrue(300 <= measured(result, "mean_ttft_ms")["as given"] < 700)
        self.assertTrue(15 < measured(result, "mean_tpot_ms")["as given"] < 90)
        self.assertTrue(15 < measured(result, "output_throughput")["as given"] <= 4 * 21 / (2 * 0.9))

    def test_predictions_are_those_of_simulate(self):
        rows = {row["metric"]: row["predicted"] for row in self.result(*SHORT_LOAD)["rows"]}
        simulated = subprocess.run([PROGRAM, "simulate", *SERVER, *SHORT_LOAD, "--json"], capture_output=True)
        for metric, predicted in rows.items():
            self.assertAlmostEqual(predicted, json.loads(simulated.stdout)[metric], places=3)

    def test_a_server_that_takes_no_token_ids_gets_text(self):
        self.server.has_metrics = False
        self.server.complete = lambda handler, body, number: (
            self.server.stream(handler, body, number)
            if isinstance(body["prompt"], str)
            else handler.answer(422, {})
        )
        result = self.result(*SHORT_LOAD, url=self.server.url + "/v1/")
        self.assertEqual((result["verdict"], len(result["rows"])), ("ok", 3))

    def test_a_load_beside_other_traffic_is_left_out(self):
        def with_others(handler, body, number):
            self.server.generated_tokens += 100 if number == WARM_UPS + 5 else 0
            self.server.prompt_tokens += 8000 if number == WARM_UPS + 9 else 0
            self.server.stream(handler, body, number)

        self.server.complete = with_others
        result = self.result()
        answers, prompts = messages(result, "other-traffic")
        self.assertIn("read 0 and generated 100 tokens for others", answers)
        self.assertIn("read 8000 and generated 0 tokens for others", prompts)
        self.assertEqual(len(measured(result, "mean_ttft_ms")), 7)
        self.assertNotIn("1 at a time, 1,024 in", measured(result, "mean_ttft_ms"))

    def test_a_server_that_runs_another_model_is_pointed_out(self):
        for root, warnings in [
            ("Qwen/Qwen3-14B", 1),
            ("Qwen/Qwen3-8B-FP8", 1),
            ("/hub/models--Qwen--Qwen3-8B/snapshots/1f", 0),
        ]:
            self.server.models_answer = (200, {"data": [{"id": "chat", "root": root}]})
            self.assertEqual(len(messages(self.result(*SHORT_LOAD), "other-model")), warnings, root)

    def test_the_prediction_has_the_senders_limit_on_connections(self):
        result = self.result(
            "--num-prompts", "1001", "--request-rate", "1000", "--input-len", "2", "--output-len", "2"
        )
        self.assertEqual(list(measured(result, "mean_ttft_ms")), ["as given, up to 1,000 at a time"])
        self.assertIn("up to 1000 at a time", self.errors)

    def test_long_prompts_that_the_engine_or_a_gateway_refuses_cost_no_other_load(self):
        self.server.models_answer[1]["data"][0]["max_model_len"] = 32768
        result = self.result("--launch", "trtllm-serve Qwen/Qwen3-8B")
        self.assertEqual(max(len(body["prompt"]) for body in self.server.bodies), 4000)
        self.assertEqual(len(measured(result, "mean_ttft_ms")), 10)
        self.server.complete = lambda handler, body, number: (
            handler.answer(413, {}) if len(body["prompt"]) > 2000 else self.server.stream(handler, body, number)
        )
        result = self.result()
        self.assertEqual((len(messages(result, "requests-failed")), len(measured(result, "mean_ttft_ms"))), (1, 9))
        self.assertIn("any longer prompt", messages(result, "requests-failed")[0])

    def test_calibrate_fits_some_loads_and_is_tested_on_the_others(self):
        self.server.first_token_s, self.server.later_token_s = 0.02, 0.002
        result = self.result("--output", "profile.yaml", command="calibrate")
        self.assertEqual(result["fits"][-1]["subject"], "other loads, not fitted")
        self.assertEqual(result["fits"][-1]["samples"], 2 * 3)
        self.assertEqual((self.folder / "profile.yaml").exists(), result["verdict"] == "ok")

    def test_the_documented_commands(self):
        # Word for word, so the lines cannot be broken.
        commands = """
rankcast validate --endpoint http://localhost:8000 --launch 'vllm serve Qwen/Qwen3-32B -tp 2' --topology 2xH100-SXM
rankcast calibrate --endpoint http://localhost:8000 --launch 'vllm serve Qwen/Qwen3-32B -tp 2' --topology 2xH100-SXM --output server.yaml
"""  # noqa: E501
        for command, words in zip(commands.strip().splitlines(), ["mean_tpot_ms", "not fitted"], strict=True):
            arguments = shlex.split(command.replace("http://localhost:8000", self.server.url))[1:]
            finished = subprocess.run([PROGRAM, *arguments], cwd=self.folder, capture_output=True, text=True)
            self.assertIn(words, finished.stdout, finished.stderr)


def streaming(*events, ends=True):
    def fault(handler):
        handler.begin_stream()
        for event in events:
            handler.send_event(event)
        if ends:
            handler.send_text("")
        handler.close_connection = True

    return fault


class Failures(EndpointCase):
    def test_a_failure_is_never_taken_for_a_fast_answer(self):
        usage = {"choices": [], "usage": {"prompt_tokens": 50, "completion_tokens": 1}}
        faults = [
            (
                "429, so that and any heavier load are left out: slow down (hidden)",
                lambda handler: handler.answer(429, f"slow down {KEY}"),
            ),
            ("status 500", lambda handler: handler.answer(500, {})),
            ("broke off", streaming(token_chunk(), usage, ends=False)),
            ("broke off", streaming(token_chunk(), usage)),
            ("broke off", streaming(usage, "[DONE]")),
            ("broke off", lambda handler: handler.answer(200, token_chunk())),
            ("ended in an error", streaming(token_chunk(), {"error": {"message": "engine died"}}, usage, "[DONE]")),
            ("aborted", streaming(token_chunk("abort"), usage, "[DONE]")),
            ("no token counts", streaming(token_chunk(), {"usage": {"completion_tokens": -1}}, "[DONE]")),
            ("not streams of events", streaming("<html>")),
        ]
        for words, fault in faults:
            with self.subTest(words):
                self.server.bodies.clear()
                self.fail_from(WARM_UPS + 5, fault)
                result = self.result()
                (message,) = messages(result, "requests-failed")
                self.assertIn(words, message)
                self.assertEqual(list(measured(result, "mean_ttft_ms")), ["1 at a time, 128 in"])
                self.assertEqual(len(self.server.bodies), WARM_UPS + 5)

    def test_with_nothing_measured_it_fails_and_writes_no_profile(self):
        self.fail_from(1, lambda handler: handler.answer(503, {}))
        self.assertEqual(self.result()["verdict"], "fails")
        self.assertEqual(self.result("--output", "profile.yaml", command="calibrate")["verdict"], "fails")
        self.assertEqual((self.status, list(self.folder.iterdir())), (1, []))

    def test_ctrl_c_and_the_deadline_keep_what_was_measured(self):
        is_stuck, may_end = threading.Event(), threading.Event()
        self.addCleanup(may_end.set)
        self.fail_from(WARM_UPS + 5, lambda handler: (is_stuck.set(), may_end.wait()))
        process = self.start()
        self.assertTrue(is_stuck.wait(60))
        process.send_signal(signal.SIGINT)
        interrupted = self.finish(process)
        self.server.bodies.clear()
        for result in interrupted, self.result("--max-seconds", "3"):
            self.assertEqual(len(messages(result, "measuring-stopped")), 1)
            self.assertEqual(list(measured(result, "mean_ttft_ms")), ["1 at a time, 128 in"])

    def test_a_given_load_that_is_stopped_keeps_the_latencies_of_its_start(self):
        may_end = threading.Event()
        self.addCleanup(may_end.set)
        self.fail_from(WARM_UPS + 11, lambda handler: may_end.wait())
        result = self.result(
            "--num-prompts", "500", "--max-concurrency", "1", "--output-len", "5", "--max-seconds", "3"
        )
        self.assertIn("all but its first 10 requests", messages(result, "measuring-stopped")[0])
        self.assertEqual(
            {row["metric"] for row in result["rows"]}, {"mean_ttft_ms", "mean_tpot_ms", "kv_cache_tokens"}
        )

    def test_the_start_of_a_stopped_load_is_predicted_at_its_own_pace(self):
        def simulated(flags):
            command = [PROGRAM, "simulate", *SERVER, *flags.split(), "--json"]
            return json.loads(subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE).stdout)

        # At a thousandth of the rate each request has a step of its own, which shows when it came.
        simulated("--num-prompts 500 --request-rate 0.015 --input-len 2 --output-len 1 --timeline slow.json")
        events = json.loads((self.folder / "slow.json").read_text())["traceEvents"]
        rows = [f"{event['ts'] / 1e9:f},1500,5\n" for event in events if event["name"] == "schedule"]
        header = "arrived_at,num_prefill_tokens,num_decode_tokens\n"
        (self.folder / "start.csv").write_text(header + "".join(rows[:12]))
        expected = simulated("--requests start.csv --max-concurrency 3")

        may_end = threading.Event()
        self.addCleanup(may_end.set)
        self.fail_from(WARM_UPS + 13, lambda handler: may_end.wait())
        load = "--num-prompts 500 --request-rate 15 --input-len 1500 --output-len 5 --max-concurrency 3"
        result = self.result(*load.split(), "--max-seconds", "4")
        predicted = {row["metric"]: row["predicted"] for row in result["rows"]}
        for metric in ("mean_ttft_ms", "mean_tpot_ms"):
            self.assertAlmostEqual(predicted[metric] / expected[metric], 1, places=2)


class Reaching(EndpointCase):
    def test_the_key_goes_to_the_given_server_and_to_no_other(self):
        other = self.another_server()
        self.result(*SHORT_LOAD, http_proxy=other.url, ALL_PROXY=other.url, no_proxy="", NO_PROXY="")
        self.assertEqual({headers["Authorization"] for headers in self.server.headers_seen}, {f"Bearer {KEY}"})
        self.fail_from(1, lambda handler: handler.answer(307, {}, [("Location", other.url + "/v1/completions")]))
        self.assertIn("status 307", messages(self.result(), "requests-failed")[0])
        self.assertEqual(other.headers_seen, [])

    def test_bad_input_is_refused_before_any_completion(self):
        (self.folder / "config.yaml").write_text(f"endpoint: {self.server.url}\n")
        for words, flags, options in [
            ("plain URL", [], {"url": self.server.url.replace("//", f"//me:{KEY}@")}),
            ("plain URL", [], {"url": self.server.url.removeprefix("http://")}),
            ("line break", [], {"OPENAI_API_KEY": "a\nX-Other: b"}),
            ("a file cannot name the server", ["--config", "config.yaml"], {}),
            ("the server lists chat", ["--served-model-name", "code"], {}),
            ("would not run", ["--tp", "2"], {}),
            ("own engine", ["--backend", "cpu"], {}),
        ]:
            with self.subTest(words):
                self.assertIsNone(self.result(*flags, **options))
                self.assertIn(words, self.errors)
        for words, answer in [
            ("OPENAI_API_KEY", (401, {})),
            ("lists no model", (200, "<html>")),
            ("lists no model", (200, {"data": [7, {"id": 3}]})),
            ("--served-model-name", (200, {"data": [{"id": "a"}, {"id": "b"}]})),
        ]:
            with self.subTest(words):
                self.server.models_answer = answer
                self.assertIsNone(self.result())
                self.assertIn(words, self.errors)
        self.assertEqual(self.server.bodies, [])

    def test_a_servers_flags_need_an_endpoint(self):
        refused = subprocess.run([PROGRAM, "validate", "--backend", "cpu", *SERVER], capture_output=True, text=True)
        self.assertEqual(refused.returncode, 2)
        self.assertIn("add --endpoint", refused.stderr)


if __name__ == "__main__":
    unittest.main()
