"""CUDA graphs, kernels, and NCCL through ctypes."""

import pytest

GRAPH = """
    steps = torch.zeros(1, device="cuda")
    def forward():
        steps.add_(1)
        hidden = torch.nn.functional.relu(small * 2).view(2, 2).t().contiguous()
        dist.all_reduce(hidden)
        return hidden.sum() + steps
    graph = torch.cuda.CUDAGraph()
    """


def test_a_capture_changes_nothing_and_each_replay_computes_again(script):
    result = script(
        GRAPH
        + """
    @torch.library.custom_op("mine::summed", mutates_args=(), device_types="cuda")
    def summed(tensor: torch.Tensor) -> torch.Tensor:
        assert tensor.is_cuda and torch.cuda.is_current_stream_capturing()
        total = tensor + torch.zeros(1, device="cuda")
        dist.all_reduce(total)
        return total
    if rank == 0:
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            small + 1
    with torch.inference_mode(), torch.cuda.graph(graph):
        output = summed(forward())
    assert steps.item() == 0
    for step in (1, 2):
        small.fill_(step + rank)
        graph.replay()
        assert output.item() == 2 * (8 * (2 * step + 1) + step), output
    """
    ).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_a_graph_holds_functional_collectives_overlapped_calls_and_a_backward_pass(script):
    result = script("""
        from torch.distributed._functional_collectives import all_reduce
        layer, graph = torch.nn.Linear(4, 4).cuda(), torch.cuda.CUDAGraph()
        with torch.cuda.stream(torch.cuda.Stream()):
            graph.capture_begin()
            doubled = all_reduce(small * 2, "sum", dist.group.WORLD) + 0
            work = dist.all_reduce(raised := small + 1, async_op=True)
            layer(small).sum().backward()
            work.wait()
            graph.capture_end()
        small.fill_(3)
        graph.replay()
        assert (doubled.tolist(), raised.tolist(), layer.weight.grad[0].tolist()) == ([12] * 4, [8] * 4, [3] * 4)
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


GRAPH_FAULTS = {
    "one rank replays and the other does not": ("mismatch", "forward()", "graph.replay() if rank else forward()"),
    "one rank replays once more": ("deadlock", "forward()", "for _ in range(1 + rank): graph.replay()"),
    "a value is read in the capture": ("fails", "forward().item()", ""),
}


@pytest.mark.parametrize("name", GRAPH_FAULTS)
def test_a_fault_with_a_graph_is_found(script, name):
    verdict, captured, then = GRAPH_FAULTS[name]
    job = script(f"{GRAPH}with torch.cuda.graph(graph): {captured}\n    {then}\n")
    result = job.check()
    assert result["verdict"] == verdict
    assert job.at("torch.cuda.graph(" if verdict == "fails" else "all_reduce") in result["findings"][0]["message"]


def test_a_triton_kernel_computes_its_values_also_in_a_graph(script):
    pytest.importorskip("triton")
    result = script("""
        import triton, triton.language as tl
        @triton.jit
        def doubled(values):
            return values * 2
        @triton.autotune([triton.Config({"BLOCK": 4}), triton.Config({"BLOCK": 8})], key=[])
        @triton.jit
        def add_up(source, target, BLOCK: tl.constexpr):
            values = tl.load(source + tl.arange(0, BLOCK), tl.arange(0, BLOCK) < 4, 0)
            tl.store(target, tl.sum(doubled(values)))
        total, graph = torch.empty(1, device="cuda"), torch.cuda.CUDAGraph()
        add_up[lambda meta: (triton.cdiv(4, meta["BLOCK"]),)](small, total)
        with torch.cuda.graph(graph):
            add_up[(1,)](small + 1, total)
        assert total.item() == 8
        graph.replay()
        assert total.item() == 16
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


OPAQUE = """
    library = torch.library.Library("mine", "DEF")
    library.define("fused(Tensor x) -> Tensor")
    library.impl("fused", torch.empty_like, "Meta")
    library.define("fill(Tensor(a!) x, Tensor y) -> ()")
    def by_extension():
        return torch.ops.mine.fused(small)
    def in_place():
        torch.ops.mine.fill(target := torch.empty(4, device="cuda"), small)
        return target
    def by_triton():
        import triton, triton.language as tl
        @triton.jit
        def fill(target):
            tl.store(target, 1.0)
        fill[(100_000,)](target := torch.empty(4, device="cuda"))
        return target
    values = globals()[sys.argv[1]]() if rank == 0 else small.clone()
    dist.all_reduce(values)
    """


def test_a_kernel_whose_output_is_only_passed_on_or_printed_is_ok(script):
    uses = """
    total = (values * 2).sum().item()
    print(values, f"{total:.1f} {values[0].item()}")
    if small.sum().item() == 4 and torch.zeros_like(values).sum() == 0 and values.shape[0] == 4:
        dist.barrier()
    """
    for kernel in ("by_extension", "in_place"):
        result = script(OPAQUE + uses).check(argument=[kernel])
        assert (result["verdict"], result["findings"]) == ("ok", [])


STEERING = {
    "by_extension": "if rank == 1 and values.sum() > 100: dist.barrier()",
    "in_place": "count = (values + 1).cpu().tolist()[0] if rank == 1 else 0",
    "by_triton": "kept = small[values > 0] if rank == 1 else small",
}


@pytest.mark.parametrize("kernel", STEERING)
def test_a_kernel_whose_output_can_steer_a_call_is_unknown_even_on_another_rank(script, kernel):
    job = script(OPAQUE + STEERING[kernel])
    result = job.check(argument=[kernel])
    assert (result["verdict"], result["findings"][0]["ranks"]) == ("unknown", [1])
    assert job.at("rank == 1") in result["findings"][0]["message"]


NCCL = """
    import ctypes
    from ctypes import byref, c_void_p
    nccl = ctypes.CDLL("libnccl.so.2")
    class UniqueId(ctypes.Structure):
        _fields_ = [("internal", ctypes.c_byte * 128)]
    nccl.ncclCommInitRank.argtypes = [ctypes.POINTER(c_void_p), ctypes.c_int, UniqueId, ctypes.c_int]
    def communicator(own):
        unique, handle = [UniqueId()], c_void_p()
        nccl.ncclGetUniqueId(byref(unique[0]))
        dist.broadcast_object_list(unique, 0)
        assert nccl.ncclCommInitRank(byref(handle), 2, unique[0], own) == 0
        return handle
    FLOAT, SUM, MAX = 7, 0, 2
    backwards = communicator(1 - rank)
    def call(name, *values):
        given = [c_void_p(one.data_ptr()) if torch.is_tensor(one) else one for one in values]
        assert getattr(nccl, name)(*given, backwards, c_void_p(torch.cuda.current_stream().cuda_stream)) == 0
    """


def test_direct_nccl_calls_carry_their_values(script):
    result = script(
        NCCL
        + """
    mine, pair, result = small * (rank + 1), torch.empty(8, device="cuda"), torch.empty(4, device="cuda")
    call("ncclAllReduce", mine, result, 4, FLOAT, MAX)
    assert result.tolist() == [2] * 4
    call("ncclAllGather", mine, pair, 4, FLOAT)
    assert pair.tolist() == [2] * 4 + [1] * 4
    call("ncclReduceScatter", pair, result, 4, FLOAT, SUM)
    assert result.tolist() == [2 * (rank + 1)] * 4
    call("ncclBroadcast", mine, result, 4, FLOAT, 1)
    assert result.tolist() == [1] * 4
    nccl.ncclGroupStart()
    call("ncclSend", mine, 4, FLOAT, rank)
    call("ncclRecv", pair[4:], 4, FLOAT, rank)
    nccl.ncclGroupEnd()
    assert pair[4:].tolist() == [2 - rank] * 4
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        call("ncclAllReduce", mine + 1, result, 4, FLOAT, SUM)
    mine.fill_(5)
    graph.replay()
    assert result.tolist() == [12] * 4
    """
    ).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


NCCL_FAULTS = {
    "counts": ("mismatch", 'call("ncclAllReduce", small, small, 3 + rank, FLOAT, SUM)'),
    "crossed": ("deadlock", 'for name in ("ncclSend", "ncclRecv"): call(name, large, len(large), FLOAT, rank)'),
    "with PyTorch's own": (
        "deadlock",
        'for step in (0, 1): call("ncclBcast", small, 4, FLOAT, 0) if step == rank else dist.all_reduce(large)',
    ),
}


@pytest.mark.parametrize("name", NCCL_FAULTS)
def test_a_fault_in_direct_nccl_calls_is_found(script, name):
    verdict, body = NCCL_FAULTS[name]
    job = script(NCCL + body)
    result = job.check()
    assert result["verdict"] == verdict
    assert job.at("getattr(nccl") in result["findings"][0]["message"]
