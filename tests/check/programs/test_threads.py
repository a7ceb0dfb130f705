"""A second thread makes a call, and the main thread another that must not meet it on the other rank."""

import pytest

ORDERINGS = """
    import concurrent.futures, queue, threading
    def first():
        torch.cuda.set_device(rank)
        dist.all_reduce(small)
    def in_thread(then):
        (thread := threading.Thread(target=lambda: (first(), then()))).start()
        return thread
    def by_join():
        in_thread(list).join()
    def by_event():
        in_thread((done := threading.Event()).set)
        done.wait()
    def by_queue():
        done = queue.Queue()
        in_thread(lambda: done.put(1))
        done.get()
    def by_future():
        concurrent.futures.ThreadPoolExecutor(1).submit(first).result()
    def by_semaphore():
        in_thread((done := threading.Semaphore(0)).release)
        done.acquire()
    def by_barrier():
        in_thread((both := threading.Barrier(2)).wait)
        both.wait()
    def by_condition():
        condition, done = threading.Condition(), []
        def tell():
            with condition:
                done.append(1)
                condition.notify()
        in_thread(tell)
        time.sleep(0.1)
        with condition:
            condition.wait_for(lambda: done)
    def by_flag():
        done = []
        in_thread(lambda: (time.sleep(0.1), done.append(1)))
        while not done:
            time.sleep(0.01)
    def by_sleep():
        in_thread(list)
        time.sleep(0.3)
    def by_lock():
        lock = threading.Lock()
        def locked():
            with lock:
                first()
        threading.Thread(target=locked).start()
        time.sleep(0.3)
        with lock:
            pass
    for name in sys.argv[1:]:
        globals()["by_" + name]()
        dist.broadcast(small, 0)  # second
    """


def test_a_thread_that_the_main_one_waits_for_is_plain_order(script):
    ways = ["join", "event", "queue", "future", "semaphore", "barrier", "condition", "flag"]
    result = script(ORDERINGS).check(argument=ways)
    assert (result["verdict"], result["findings"], result["states"]) == ("ok", [], 1)


@pytest.mark.parametrize("way", ["sleep", "lock"])
def test_calls_that_only_timing_orders_may_come_in_either_order(script, way):
    job = script(ORDERINGS)
    result = job.check(argument=[way])
    assert result["verdict"] == "mismatch"
    assert job.at("# second") in result["findings"][0]["message"]


def test_a_thread_that_waits_for_the_main_ones_results_is_ok(script):
    result = script("""
        import queue, threading
        copies, sums = queue.Queue(), []
        def collect():
            while item := copies.get():
                item[0].synchronize()
                sums.append(item[1].sum().item())
        (collector := threading.Thread(target=collect)).start()
        for _ in range(3):
            dist.all_reduce(small)
            copy = small.to("cpu", non_blocking=True)
            copies.put((torch.cuda.current_stream().record_event(), copy))
        copies.put(None)
        collector.join()
        assert sums == [8, 16, 32]
        """).check()
    assert (result["verdict"], result["findings"], result["states"]) == ("ok", [], 1)


def test_a_daemon_that_sleeps_is_waited_for_and_one_that_only_ticks_hides_no_hang(script):
    job = script("""
        import threading
        ready = threading.Event()
        def tick():
            while True:
                time.sleep(0.05)
        timer = threading.Timer(2.5, ready.set) if sys.argv[1] == "timer" else threading.Thread(target=tick)
        timer.daemon = True
        timer.start()
        if rank == 1:
            ready.wait()
        dist.barrier()
        """)
    assert job.check(argument=["timer"])["verdict"] == "ok"
    assert job.check(argument=["ticks"])["culprit_ranks"] == [1]


def test_a_thread_that_raises_fails_and_one_that_is_never_told_to_stop_hangs(script):
    job = script("""
        import queue, threading
        orders = queue.Queue()
        if rank == 1:
            threading.Thread(target=lambda: [orders.get, {}.popitem][len(sys.argv) - 1]()).start()  # here
        dist.barrier()
        """)
    for arguments, verdict in ([], "deadlock"), (["raise"], "fails"):
        result = job.check(argument=arguments)
        assert (result["verdict"], result["culprit_ranks"]) == (verdict, [1])
        assert job.at("# here") in result["findings"][0]["message"]
