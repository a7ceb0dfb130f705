"""Scripts that start their own processes, and what those wait for."""

import os

import pytest

# Each makes `send` for rank 0 and `receive` for rank 1, from what the parent has made.
CHANNELS = """
    import multiprocessing.shared_memory as shared_memory
    def make(kind, context):
        return {
            "queue": context.Queue, "simple queue": context.SimpleQueue, "pipe": context.Pipe,
            "event": context.Event, "semaphore": lambda: context.Semaphore(0),
            "barrier": lambda: context.Barrier(2),
            "value": lambda: context.Value("i", 0), "busy value": lambda: context.Value("i", 0),
            "memory": lambda: shared_memory.SharedMemory(create=True, size=8), "store": lambda: None,
            "zmq": lambda: f"ipc://{sys.argv[0]}.socket",
        }[kind]()
    def connect(kind, shared, rank):
        if kind == "store":
            return dist.FileStore(f"{sys.argv[0]}.store{os.getppid()}", -1)
        if kind == "zmq":
            import zmq
            socket = zmq.Context.instance().socket([zmq.PUSH, zmq.PULL][rank])
            [socket.bind, socket.connect][rank](shared)
            return socket
        return shared[rank] if kind == "pipe" else shared
    def send(kind, shared):
        if "queue" in kind: shared.put(1)
        if kind in ("pipe", "zmq"): shared.send(b"go")
        if kind == "event": shared.set()
        if kind == "semaphore": shared.release()
        if kind == "barrier": shared.wait()
        if "value" in kind: shared.value = 1
        if kind == "memory": shared.buf[0] = 1
        if kind == "store": shared.set("go", "1")
    def receive(kind, shared):
        if "queue" in kind: shared.get()
        if kind in ("pipe", "zmq"): shared.recv()
        if kind in ("event", "barrier"): shared.wait()
        if kind == "semaphore": shared.acquire()
        while kind == "value" and not shared.value: time.sleep(0.01)
        while kind == "busy value" and not shared.value: pass
        while kind == "memory" and not shared.buf[0]: time.sleep(0.01)
        if kind == "store": shared.get("go")
    def work(rank, form, kind, shared):
        tensor, shared = join(rank), connect(kind, shared, rank)
        if rank == 1:
            receive(kind, shared)
        elif form == "sound":
            send(kind, shared)
        if form == "buffered":
            [dist.send, dist.recv][rank](tensor, 1 - rank)
        else:
            dist.all_reduce(tensor)
        assert tensor.sum().item() == (4 if form == "buffered" else 8)
        if rank == 0 and form != "sound":
            send(kind, shared)
        dist.barrier()
    if __name__ == "__main__":
        kind, method = rankcast.choose([pair.split("/") for pair in sys.argv[2:]])
        context = multiprocessing.get_context(method)
        shared = make(kind, context)
        workers = [context.Process(target=work, args=(rank, sys.argv[1], kind, shared)) for rank in range(2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
            assert worker.exitcode == 0
    """
KINDS = {
    "queue": "a queue",
    "simple queue": "a queue",
    "pipe": "a pipe",
    "event": "an event",
    "semaphore": "a semaphore",
    "barrier": "a barrier",
    "value": "a flag",
    "busy value": "a",
    "memory": "a flag",
    "store": "'go' in a store",
    "zmq": "a ZMQ socket",
}


def states_of(result):
    return {tuple(wait["ranks"]): (wait["state"], wait["waits_for"]) for wait in result["explanation"]["waits"]}


def test_ranks_that_a_script_starts_are_ok_with_each_kind_of_channel(main_script):
    before = set(os.listdir("/dev/shm"))
    pairs = [
        f"{kind}/{method}" for kind in KINDS for method in ("spawn", "fork") if kind != "store" or method == "fork"
    ]
    result = main_script(CHANNELS).check(argument=["sound", *pairs, "queue/forkserver"])
    assert (result["verdict"], result["findings"]) == ("ok", [])
    assert result["program"]["helpers"] == [{"number": 2, "name": "main"}]
    assert not [name for name in set(os.listdir("/dev/shm")) - before if name.startswith(("psm_", "sem.mp-"))]


@pytest.mark.parametrize("kind", KINDS)
def test_a_rank_that_waits_on_a_channel_for_ever_is_in_the_graph(main_script, kind):
    result = main_script(CHANNELS).check(argument=["late", f"{kind}/spawn"])
    assert (result["verdict"], result["culprit_ranks"]) == ("deadlock", [1])
    states = states_of(result)
    assert states[0,][0].startswith("blocked in all_reduce") and states[0,][1] == [1]
    assert states[1,][0].startswith(f"blocked on {KINDS[kind]}") and 0 in states[1,][1]


@pytest.mark.parametrize("kind", ["queue", "pipe", "event", "barrier", "memory", "zmq"])
def test_a_channel_that_is_reached_only_if_a_send_is_buffered_is_unsafe(main_script, kind):
    result = main_script(CHANNELS).check(argument=["buffered", f"{kind}/fork"])
    assert (result["verdict"], result["findings"][0]["id"]) == ("unsafe", "needs-buffering")


def test_torch_spawn_has_its_hang_and_its_exception_at_their_ranks(main_script):
    job = main_script("""
        def work(rank, form):
            tensor = join(rank, 3)
            if rank == 2 and form == "raise":
                raise KeyError("no such shard")  # raises
            if rank != 2:
                dist.all_reduce(tensor)  # hangs
                torch.cuda.synchronize()
        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, args=(sys.argv[1],), nprocs=torch.cuda.device_count())
        """)
    hang, failure = job.check(3, argument=["leave"]), job.check(3, argument=["raise"])
    assert (hang["verdict"], hang["culprit_ranks"]) == ("deadlock", [2])
    assert job.at("# hangs") in states_of(hang)[0, 1][0]
    assert (failure["verdict"], failure["culprit_ranks"]) == ("fails", [2])
    assert f"Rank 2 raised KeyError at {job.at('# raises')}" in failure["findings"][0]["message"]


def test_jobs_that_follow_each_other_at_one_address_are_told_apart(main_script):
    result = main_script("""
        def work(rank, size):
            dist.all_reduce(tensor := join(rank, size))
            assert tensor[0].item() == size
        if __name__ == "__main__":
            for size in (2, 2, 3):
                torch.multiprocessing.spawn(work, args=(size,), nprocs=size)
        """).check(3)
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_a_parent_that_never_tells_its_workers_to_stop_hangs_unless_it_ends_them(main_script):
    job = main_script("""
        def work(rank, orders, answers):
            os.setsid()
            tensor = join(rank)
            while orders.get():  # waits
                dist.all_reduce(tensor)
                answers.put(tensor.sum().item())
        if __name__ == "__main__":
            orders, answers = [spawn.Queue(), spawn.Queue()], spawn.Queue()
            is_daemon = sys.argv[1] == "daemon"
            workers = [spawn.Process(target=work, args=(r, orders[r], answers), daemon=is_daemon) for r in range(2)]
            for worker, queue in zip(workers, orders):
                worker.start()
                queue.put("step")
            assert [answers.get(), answers.get()] == [8, 8]
            for worker in workers if not is_daemon else []:
                worker.join()
        """)
    assert job.check(argument=["daemon"])["verdict"] == "ok"
    result = job.check(argument=["join"])
    assert result["verdict"] == "deadlock"
    assert job.at("# waits") in states_of(result)[0,][0]
    assert "process 'main': blocked on the end of a process" in result["findings"][0]["message"]


def test_a_wait_that_ends_by_itself_is_no_hang(main_script):
    result = main_script("""
        import queue
        def work(rank, orders):
            tensor = join(rank)
            deadline = time.monotonic() + 3
            while rank == 1 and time.monotonic() < deadline:
                try:
                    orders.get(timeout=0.05)
                except queue.Empty:
                    pass
            dist.all_reduce(tensor)
            assert tensor.sum().item() == 8
        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, args=(spawn.Queue(),), nprocs=2)
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_helpers_of_torchruns_ranks_are_followed_and_are_not_ranks(script):
    result = script("""
        import concurrent.futures, multiprocessing
        with multiprocessing.Pool(1) as pool, concurrent.futures.ProcessPoolExecutor(1) as executor:
            assert pool.map(abs, [-1]) == [executor.submit(abs, -1).result()]
        for batch in torch.utils.data.DataLoader(range(4), num_workers=1):
            assert not batch.is_cuda
            dist.all_reduce(batch.cuda())
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])
    assert len(result["program"]["helpers"]) == 6


def test_a_busy_helper_that_starts_before_the_group_holds_no_rank_back(main_script):
    result = main_script("""
        def count(stop):
            while not stop.is_set():
                sum(range(10_000))
        if __name__ == "__main__":
            (helper := spawn.Process(target=count, args=(stop := spawn.Event(),))).start()
            dist.init_process_group("nccl")
            dist.all_reduce(torch.ones(1, device=dist.get_rank()))
            stop.set()
            helper.join()
        """).check()
    assert (result["verdict"], result["findings"], len(result["program"]["helpers"])) == ("ok", [], 2)


def test_an_event_loop_its_sockets_and_its_threads_keep_their_order(script):
    result = script("""
        import asyncio, zmq, zmq.asyncio
        async def main():
            socket = zmq.asyncio.Context().socket([zmq.REQ, zmq.REP][rank])
            [socket.connect, socket.bind][rank](f"ipc://{sys.argv[0]}.socket")
            await (socket.recv() if rank else socket.send(b"ask"))
            await (socket.send(b"answer") if rank else socket.recv())
            await asyncio.to_thread(dist.all_reduce, small)
            dist.broadcast(small, 0)
        asyncio.run(main())
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_remote_calls_really_run_and_their_functions_have_gpus(main_script):
    result = main_script("""
        import socket, torch.distributed.rpc as rpc
        def doubled(tensor):
            return (tensor.cuda(1) * 2).cpu()
        def work(rank):
            rpc.init_rpc(f"worker{rank}", rank=rank, world_size=2)
            assert rpc.rpc_sync("worker1", doubled, (torch.ones(1),)).item() == 2
            rpc.shutdown()
        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs=2)
        """).check()
    assert (result["verdict"], [finding["id"] for finding in result["findings"]]) == ("ok", ["rpc-run-once"])


def test_cuda_in_a_fork_of_a_process_that_has_used_it_fails(main_script):
    result = main_script("""
        torch.cuda.set_device(0)
        multiprocessing.get_context("fork").Process(target=join, args=(1,)).start()
        join(0)
        """).check()
    assert result["verdict"] == "fails"
    assert "use the 'spawn' start method" in result["findings"][0]["message"]


def test_a_rank_that_nobody_starts_or_a_message_from_outside_is_unknown(main_script):
    missing = main_script("""
        if __name__ == "__main__":
            torch.multiprocessing.spawn(join, args=(3,), nprocs=2)
        """).check(3)
    assert (missing["verdict"], missing["findings"][0]["id"]) == ("unknown", "rank-missing")
    idle = main_script("""
        import zmq
        join(0, 1)
        requests = zmq.Context().socket(zmq.PULL)
        requests.bind(f"ipc://{sys.argv[0]}.socket")
        requests.recv()
        """).check(1)
    assert (idle["verdict"], idle["findings"][0]["id"]) == ("unknown", "unseen-wait")
