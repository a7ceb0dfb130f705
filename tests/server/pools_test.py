"""A prefill pool and a decode pool behind `rankcast serve`. Usage: pools_test.py PROGRAM"""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from running_server import SIMULATED, TINY, RunningServer, wait_for

PROGRAM = Path(sys.argv.pop(1)).resolve()
POOLS = " --prefill-tp 2 --decode-max-num-seqs 1"
PROMPTS = [list(range(first, first + length)) for first, length in [(1, 1), (5, 40), (5, 70), (90, 17)]]


def answers_of(server):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda prompt: server.text(prompt=prompt, max_tokens=12, temperature=0), PROMPTS))


def leave_during_hand_overs(server):
    """One request decodes, and the prefill replica keeps the KV of the others. Then every block must come back."""
    endless = {"prompt": list(range(200)), "max_tokens": 30000, "ignore_eos": True, "stream": True}
    clients = [server.send("/v1/completions", endless) for _ in range(6)]
    wait_for(lambda: server.metric("vllm:num_requests_waiting") == [5, 0])
    assert all(server.metric("vllm:kv_cache_usage_perc"))
    for client in reversed(clients):
        client.close()
    wait_for(server.is_idle)


class Pools(unittest.TestCase):
    def test_real_pools_free_what_clients_leave_and_give_one_replicas_answers(self):
        with RunningServer(PROGRAM, TINY + " --dtype float32") as server:
            expected = answers_of(server)
        self.assertEqual(len(set(expected)), len(PROMPTS))
        with RunningServer(PROGRAM, TINY + " --dtype float32" + POOLS) as server:
            leave_during_hand_overs(server)
            self.assertEqual(answers_of(server), expected)
            server.process.terminate()
            self.assertEqual(server.ended()[0], 0)

    def test_simulated_pools_free_what_clients_leave(self):
        with RunningServer(PROGRAM, SIMULATED + POOLS) as server:
            leave_during_hand_overs(server)
            self.assertEqual(server.complete(prompt=[1], max_tokens=3)["usage"]["completion_tokens"], 3)

    def test_a_prefill_pool_needs_room_only_for_the_prompt(self):
        limits = " --prefill-max-model-len 64 --decode-max-model-len 256 --prefill-routing least-loaded"
        for flags in (TINY, SIMULATED):
            with self.subTest(flags), RunningServer(PROGRAM, flags + limits) as server:
                answer = server.complete(prompt=[1] * 63, max_tokens=100, ignore_eos=True)
                self.assertEqual(answer["usage"]["completion_tokens"], 100)
                _, refusal = server.ask("/v1/completions", {"prompt": [1] * 64, "max_tokens": 1})
                self.assertIn("up to 63 tokens", refusal["error"]["message"])


if __name__ == "__main__":
    unittest.main()
