"""How `rankcast serve` ends: told to, or with a rank that dies or hangs. Usage: ending_test.py PROGRAM"""

import os
import signal
import sys
import time
import unittest
from pathlib import Path

from running_server import SIMULATED, TINY, RunningServer, is_alive, wait_for

PROGRAM = Path(sys.argv.pop(1)).resolve()


def begun(server, tokens):
    chunks = server.stream(prompt=[1], max_tokens=tokens, stream_options={"include_usage": True})
    next(chunks)
    return chunks


class Told(unittest.TestCase):
    def test_sigterm_lets_open_requests_end_and_leaves_no_process(self):
        for flags, tokens in ((f"{TINY} --tp 2", 3000), (SIMULATED, 1000)):
            # Under sanitizers, on a busy machine, the answer takes longer than the usual limit.
            with RunningServer(PROGRAM, f"{flags} --shutdown-timeout 600") as server:
                chunks = begun(server, tokens)
                # The engine waits, so that the request is still open for as long as this test needs.
                held = server.rank(1) if flags != SIMULATED else server.family[1]
                os.kill(held, signal.SIGSTOP)
                server.process.terminate()
                wait_for(lambda: server.ask("/health")[0] == 503)
                self.assertEqual(server.ask("/v1/completions", {"prompt": [1]})[0], 503)
                os.kill(held, signal.SIGCONT)
                self.assertEqual(list(chunks)[-1]["usage"]["completion_tokens"], tokens)
                status, report = server.ended()
                self.assertEqual((status, report["verdict"]), (0, "ok"))
                self.assertFalse(any(map(is_alive, server.family)))

    def test_past_the_timeout_or_at_a_second_signal_they_get_an_error(self):
        for flags, signals in ((f"{TINY} --shutdown-timeout 0.1", 1), (SIMULATED, 2)):
            with RunningServer(PROGRAM, flags) as server:
                chunks = begun(server, 30000)
                for _ in range(signals):
                    server.process.send_signal(signal.SIGINT)
                    wait_for(lambda: "Waiting up to" in server.log())
                self.assertIn("shutting down", list(chunks)[-1]["error"]["message"])
                self.assertEqual(server.ended()[0], 0)

    def test_a_simulation_says_when_it_is_behind_its_clock(self):
        with RunningServer(PROGRAM, SIMULATED) as server:
            chunks = begun(server, 500)
            os.kill(server.family[1], signal.SIGSTOP)
            time.sleep(0.3)
            os.kill(server.family[1], signal.SIGCONT)
            list(chunks)
            self.assertGreater(server.metric("rankcast:longest_delay_seconds")[0], 0.25)
            self.assertIn("behind its clock", server.log())
            server.process.terminate()
            self.assertEqual([finding["id"] for finding in server.ended()[1]["findings"]], ["behind-clock"])


class Failed(unittest.TestCase):
    def check_failure(self, server, chunks, culprits):
        self.assertIn(f"rank {culprits[0]}", list(chunks)[-1]["error"]["message"])
        self.assertEqual(server.ask("/health")[0], 503)
        server.process.terminate()
        status, report = server.ended()
        self.assertEqual((status, report["verdict"], report["culprit_ranks"]), (1, "deadlock", culprits))
        self.assertFalse(any(map(is_alive, server.family)))

    def test_a_rank_that_dies_or_freezes_is_named(self):
        for rank, fate in ((0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGSTOP)):
            with (
                self.subTest(rank=rank, fate=fate),
                RunningServer(PROGRAM, f"{TINY} --pp 2 --watchdog 2") as server,
            ):
                chunks = begun(server, 30000)
                whole = server.send("/v1/completions", {"prompt": [1], "max_tokens": 30000})
                wait_for(lambda: server.metric("rankcast:open_requests") == [2])
                os.kill(server.rank(rank), fate)
                self.assertEqual(whole.getresponse().status, 500)
                whole.close()
                self.check_failure(server, chunks, [rank])

    def test_an_idle_server_is_no_hang_but_a_planted_one_is(self):
        with RunningServer(PROGRAM, f"{TINY} --tp 2 --stream-consumers rank0 --watchdog 2") as server:
            time.sleep(2.5)
            self.assertEqual(server.ask("/health")[0], 200)
            self.check_failure(server, server.stream(prompt=[1], max_tokens=50), [1])


if __name__ == "__main__":
    unittest.main()
