"""The expected verdicts follow from NCCL's and PyTorch's rules for streams, as docs/programs.md gives them."""

import pytest

import rankcast

FAULTS = {
    "small crossed sends need a buffer": (
        "unsafe",
        """
        dist.send(small, 1 - rank)  # here
        dist.recv(small, 1 - rank)
        """,
    ),
    "groups in opposite orders": (
        "deadlock",
        """
        groups = [dist.new_group(), dist.new_group()]
        for group in groups:
            dist.barrier(group)
        for group in groups[::-1] if rank else groups:
            dist.all_reduce(small, group=group)  # here
        """,
    ),
    "groups in opposite orders on streams of their own": (
        "unsafe",
        """
        groups = [dist.new_group(), dist.new_group()]
        for group in groups:
            dist.barrier(group)
        for group in groups[::-1] if rank else groups:
            with torch.cuda.stream(torch.cuda.Stream()):
                dist.all_reduce(small.clone(), group=group)  # here
        torch.cuda.synchronize()
        """,
    ),
    "a value is read before the Gloo call that would let it come": (
        "deadlock",
        """
        control = dist.new_group(backend="gloo")
        dist.barrier()
        if rank == 0:
            dist.send(large, 1)
            small[small > 0]
        dist.barrier(control)  # here
        if rank == 1:
            dist.recv(large, 0)
        """,
    ),
    "Gloo buffers no send": (
        "deadlock",
        """
        control = dist.new_group(backend="gloo")
        dist.send(torch.ones(1), 1 - rank, control)  # here
        dist.recv(torch.ones(1), 1 - rank, control)
        """,
    ),
    "only members create a group": (
        "deadlock",
        """
        if rank == 0:
            dist.new_group([0])
        dist.all_reduce(small, group=dist.new_group([0, 1]))  # here
        """,
    ),
    "one replica has a batch more": (
        "deadlock",
        """
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).to(rank), device_ids=[rank])
        for _ in range(3 + rank):
            model(small).backward()  # here
        """,
    ),
    "a poll that nobody answers": (
        "deadlock",
        """
        if rank == 0:
            work = dist.all_reduce(small, async_op=True)  # here
            while not work.is_completed():
                pass
        """,
    ),
    "splits that disagree": (
        "mismatch",
        """
        dist.all_to_all_single(torch.empty(4, device="cuda"), small, [2, 2], [1, 3])  # here
        """,
    ),
    "reductions that disagree": (
        "mismatch",
        """
        dist.all_reduce(small, [dist.ReduceOp.SUM, dist.ReduceOp.MAX][rank])  # here
        """,
    ),
    "reductions that disagree on the hosts": (
        "mismatch",
        """
        control = dist.new_group(backend="gloo")
        dist.reduce(torch.ones(1), 0, [dist.ReduceOp.MIN, dist.ReduceOp.MAX][rank], control)  # here
        """,
    ),
    "a set's order decides the calls": (
        "mismatch",
        """
        for name in list({"loss", "accuracy"}):
            dist.all_reduce(torch.ones(len(name), device="cuda"))  # here
        """,
    ),
    "types that disagree": (
        "mismatch",
        """
        with torch.autocast("cuda", torch.bfloat16, enabled=rank == 0):
            hidden = torch.nn.Linear(4, 4).cuda()(small)
        dist.all_reduce(hidden.detach())  # here
        """,
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_at_its_line(script, name):
    verdict, body = FAULTS[name]
    job = script(body)
    result = job.check()
    assert result["verdict"] == verdict
    assert any(job.at("# here") in wait["state"] for wait in result["explanation"]["waits"])


def test_ranks_that_meet_from_different_lines_each_show_their_own(script):
    job = script("""
        if rank == 0:
            dist.barrier()  # first
        elif rank == 1:
            dist.barrier()  # second
        """)
    states = {tuple(wait["ranks"]): wait["state"] for wait in job.check(3)["explanation"]["waits"]}
    assert job.at("# first") in states[0,]
    assert job.at("# second") in states[1,]
    assert states[2,].startswith("exited")


def test_sound_uses_of_streams_hosts_and_devices_are_ok(script, tmp_path):
    result = script("""
        control = dist.new_group(backend="gloo")
        device = torch.device("cuda", torch.cuda.current_device())
        assert torch.cuda.is_available() and dist.is_nccl_available() and torch.cuda.device_count() == 2
        assert (os.environ["LOCAL_RANK"], os.environ["GROUP_RANK"]) == (str(rank % 2), str(rank // 2))
        assert sys.argv[1:] == ["--help", "", "a b;$c"] and os.environ["MINE"] == "x=y"
        host = torch.zeros(4)
        assert small.is_cuda and (small + 1).device == device and not host.is_cuda and not small.cpu().is_cuda
        host.to(device).add_(1), small.cpu().add_(1), torch.as_tensor(host, device=rank % 2).add_(1)
        assert host.sum() == 0 and small.sum() == 4
        assert torch.zeros(1, pin_memory=True).pin_memory().cuda(non_blocking=True).is_cuda
        torch.randn(2, device=device, generator=torch.Generator(device).manual_seed(1))

        on_host = [torch.LongTensor([1]), torch.frombuffer(bytearray(4), dtype=torch.uint8)]
        on_host += [small.type(torch.IntTensor)]
        on_host += [torch.nn.Linear(1, 1).cuda().to("cpu").weight, torch.nn.Linear(1, 1, device="cpu").weight]
        assert not any(tensor.is_cuda for tensor in on_host) and isinstance(on_host[0], torch.LongTensor)
        assert torch.cuda.LongTensor([1]).type() == "torch.cuda.LongTensor"
        torch.save(small, saved := f"{sys.argv[0]}.{rank}")
        assert not torch.load(saved, map_location="cpu").is_cuda and torch.load(saved, map_location=device).is_cuda
        with torch.autocast("cuda", torch.bfloat16):
            hidden = torch.nn.Linear(4, 4).cuda()(small)
            assert torch.is_autocast_enabled("cuda") and hidden.dtype is torch.bfloat16
            assert hidden.softmax(0).dtype is torch.nn.LayerNorm(4).cuda()(hidden).dtype is torch.float32

        torch.manual_seed(0)
        torch.cuda.manual_seed(1 + rank)
        draws = [None] * 4
        dist.all_gather_object(draws, (torch.rand(rank + 1, device="cuda")[0].item(), torch.rand(1).item()))
        assert [len(set(drawn)) for drawn in zip(*draws)] == [4, 1]

        # A Gloo barrier ends the calls before it.
        dist.all_reduce(count := torch.ones(1), group=control, async_op=True)
        dist.barrier(control)
        assert count == 4

        # The host goes on past a send, and values on the host are read without the GPU.
        dist.barrier()
        if rank == 0:
            dist.send(large, 1)
        host.sum().item()
        dist.broadcast_object_list([rank], 1, control)
        if rank == 1:
            dist.recv(large, 0)

        # Calls of one group keep their order, so only the last is waited for.
        gathered = torch.zeros(16, device="cuda")
        dist.all_reduce(small, async_op=True)
        dist.all_gather_into_tensor(gathered, small, async_op=True).wait()
        assert gathered.tolist() == [4] * 16
        dist.all_reduce(small, dist.ReduceOp.AVG, async_op=True)
        dist.all_reduce(gathered, async_op=True)
        torch.cuda.synchronize()
        assert small.tolist() == [4] * 4 and gathered.tolist() == [16] * 16

        side, other = torch.cuda.Stream(), dist.new_group()
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        dist.all_reduce(small)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            dist.all_reduce(gathered, group=other)
            end.record()
        end.synchronize()
        assert start.elapsed_time(end) > 0

        uneven = [torch.empty(size + 1, device="cuda") for size in range(4)]
        dist.all_gather(uneven, torch.full([rank + 1], float(rank), device="cuda"))
        assert torch.cat(uneven).tolist() == [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]
        share = torch.empty(rank + 1, device="cuda")
        dist.reduce_scatter(share, uneven)
        assert share.tolist() == [4 * rank] * (rank + 1)

        class Summed(torch.autograd.Function):
            forward = staticmethod(lambda context, value: value.clone())

            @staticmethod
            def backward(context, gradient):
                total = gradient + torch.zeros(1, device="cuda")
                dist.all_reduce(total)
                return total

        weight = torch.ones(2, device="cuda", requires_grad=True)
        Summed.apply(weight).sum().backward()
        assert weight.grad.tolist() == [4, 4]

        dist.destroy_process_group()
        dist.init_process_group("cpu:gloo,cuda:nccl", device_id=device)
        halves = dist.split_group(split_ranks=[[0, 1], [2, 3]])
        for tensor in ([torch.tensor, torch.LongTensor][rank % 2]([rank]), torch.cuda.LongTensor([rank])):
            dist.all_reduce(tensor, group=halves)
            assert tensor == [1, 5][rank // 2]
        """).check(
        4, nodes=2, argument=["--help", "", "a b;$c"], env={"MINE": "x=y"}, trace_output=tmp_path / "t.jsonl"
    )
    assert (result["verdict"], result["findings"]) == ("ok", [])
    assert "only the path that it took" in result["explored"][0]
    again = rankcast.check(trace=tmp_path / "t.jsonl")
    assert (again["verdict"], again["findings"], again["states"]) == ("ok", [], result["states"])


def test_an_exception_names_its_rank_and_those_who_wait_for_it(script):
    job = script("""
        if rank == 1:
            raise ValueError("GPU 1 has no \\x1b[2Jroom")
        dist.all_reduce(small)
        """)
    result = job.check(3)
    assert (result["verdict"], result["culprit_ranks"]) == ("fails", [1])
    (finding,) = result["findings"]
    assert f"Rank 1 raised ValueError at {job.at('raise')}" in finding["message"]
    assert "GPU 1 has no ?[2Jroom" in finding["message"]
    assert f"({job.at('all_reduce')}), waiting for rank 1" in finding["message"]


def test_an_exception_is_blamed_when_its_handler_hangs(script):
    job = script("""
        try:
            {0: 0}[rank]
            dist.all_reduce(small)
        finally:
            dist.barrier()
        """)
    result = job.check()
    assert (result["verdict"], result["culprit_ranks"]) == ("fails", [1])
    assert f"raised KeyError at {job.at('{0: 0}')}" in result["findings"][0]["message"]


def test_what_gloo_takes_and_nccl_refuses_fails(script):
    result = script("""
        tensor = [small[::2], small.short(), small.int(), small.view(2, 2).t()][rank]
        dist.all_reduce(tensor, dist.ReduceOp.BOR if rank == 2 else dist.ReduceOp.SUM)
        """).check(4)
    assert (result["verdict"], result["culprit_ranks"]) == ("fails", [0, 1, 2])


def test_orders_that_forks_hide_and_names_that_clash_are_unknown(script):
    result = script("""
        own = dist.new_group([rank], backend="gloo")
        for name in {"loss", "accuracy"}:
            dist.barrier(own)
        """).check()
    assert result["verdict"] == "unknown"
    assert {finding["id"] for finding in result["findings"]} == {"set-order", "group-name-clash"}


def test_every_other_way_to_die_is_a_failure_of_that_rank(script):
    result = script("""
        dist.barrier()
        [lambda: sys.exit(0), lambda: sys.exit(3), lambda: os._exit(4), os.abort, lambda: os._exit(0)][rank]()
        """).check(5)
    assert (result["verdict"], result["culprit_ranks"]) == ("fails", [1, 2, 3])
    messages = [finding["message"] for finding in result["findings"]]
    assert all(word in message for word, message in zip(["exit(3)", "status 4", "SIGABRT"], messages, strict=True))


UNSEEN = {
    "ncclCommShrink": "import ctypes; ctypes.CDLL('libnccl.so.2').ncclCommShrink()",
    "imports cupy": "import cupy",
    "torch.cuda.nccl.all_reduce": "torch.cuda.nccl.all_reduce([small])",
    "flash_attn": "import flash_attn",
    "no CPU kernel": "library = torch.library.Library('mine', 'DEF'); library.define('fused(Tensor x) -> Tensor'); "
    "torch.ops.mine.fused(small)",
    "may wait for other ranks": "library = torch.library.Library('mine', 'DEF'); "
    "library.define('all_reduce(Tensor(a!) x) -> ()'); torch.ops.mine.all_reduce(small)",
    "another program": "import subprocess; subprocess.run([sys.executable, '-S', '-c', ''])",
    "SyncBatchNorm": "torch.nn.SyncBatchNorm(4).cuda()(small.expand(2, 4))",
}


def test_a_call_that_cannot_be_seen_is_unknown_even_if_the_script_catches_its_error(script):
    result = script(f"""
        try:
            exec({list(UNSEEN.values())!r}[rank])
        except Exception:
            pass
        """).check(len(UNSEEN))
    assert result["verdict"] == "unknown"
    for rank, (words, finding) in enumerate(zip(UNSEEN, result["findings"], strict=True)):
        assert finding["message"].startswith(f"Rank {rank} ")
        assert words in finding["message"]


def test_what_this_machine_lacks_is_no_fault_of_the_script(script):
    result = script("""
        if rank == 0:
            import a_kernel_library
        elif rank == 1:
            torch.nn.SyncBatchNorm(4).cuda()(small.expand(2, 4))
        elif rank == 2:
            raise ValueError("this needs `accelerate`: pip install accelerate")
        elif rank == 3:
            with torch.cuda.graph(torch.cuda.CUDAGraph()):
                os.abort()
        dist.barrier()
        """).check(5)
    assert (result["verdict"], result["culprit_ranks"]) == ("unknown", [])
    assert [finding["id"] for finding in result["findings"]] == ["import-failed", "unseen-call"] * 2


def test_a_host_runs_ahead_of_its_gpu_until_it_needs_the_values(script):
    job = script("""
        control = dist.new_group(backend="gloo")
        dist.barrier()
        def on_gpus():
            dist.all_reduce(small)
            if sys.argv[1:]:
                small.add_(1)
        steps = [on_gpus, lambda: dist.barrier(control)]
        for step in steps[::-1] if rank else steps:
            step()
        assert sys.argv[1:] or small.tolist() == [2] * 4
        """)
    assert job.check()["verdict"] == "ok"
    assert job.check(argument=["--use-at-once"])["verdict"] == "unknown"


def test_a_tensor_on_the_host_gets_a_warning(script):
    job = script("dist.all_reduce(small if rank else small.cpu())")
    (finding,) = job.check()["findings"]
    assert (finding["id"], finding["ranks"]) == ("host-tensor", [0])
    assert job.at("all_reduce") in finding["message"]
