"""What a script can ask of CUDA, and which GPU each rank is on."""

import sys

import pytest

START = """
    rank = int(os.environ["RANK"])
    """
SHARED_GPUS = {
    "no rank picks one": "tensor = torch.ones(1, device='cuda')",
    "a tensor is put on the first": "torch.cuda.set_device(rank); tensor = torch.ones(1).to('cuda:0') * 2",
    "each sees only the same one": "os.environ['CUDA_VISIBLE_DEVICES'] = '1'; tensor = torch.ones(1).cuda()",
    "a thread does not pick one": "torch.cuda.set_device(rank); import concurrent.futures as futures; "
    "tensor = futures.ThreadPoolExecutor().submit(torch.ones, 1, device='cuda').result()",
}
CALL = "\n    dist.init_process_group('nccl')\n    dist.all_reduce(tensor)\n"


@pytest.mark.parametrize("name", SHARED_GPUS)
def test_two_ranks_on_one_gpu_fail(main_script, name):
    job = main_script(START + SHARED_GPUS[name] + CALL)
    result = job.check()
    assert (result["verdict"], result["culprit_ranks"]) == ("fails", [0, 1])
    assert result["findings"][0]["id"] == "shared-gpu"
    assert job.at("all_reduce") in result["findings"][0]["message"]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("dist.init_process_group('nccl', device_id=torch.device('cuda:0'))", "fails"),
        ("dist.init_process_group('nccl'); dist.barrier(device_ids=[1])", "fails"),
        ("torch.cuda.set_device(0); dist.init_process_group('nccl'); dist.barrier()", "unknown"),
    ],
)
def test_one_gpu_is_noticed_where_no_tensor_shows_it(main_script, body, verdict):
    result = main_script(body).check()
    assert (result["verdict"], result["findings"][0]["id"]) == (verdict, "shared-gpu")


def test_ranks_with_gpus_of_their_own_are_ok_however_they_come_by_them(main_script):
    job = main_script("""
        rank = int(os.environ["RANK"])
        way = rankcast.choose(["visible", "named", "context", "after another"]) if rank % 2 else "named"
        local = rank % 2
        if way == "visible":
            os.environ["CUDA_VISIBLE_DEVICES"] = str(local)
            assert torch.cuda.device_count() == 1
            tensor = torch.ones(1, device="cuda")
        elif way == "context":
            with torch.cuda.device(local), torch.device("cuda"):
                tensor = torch.ones(1)
        else:
            tensor = torch.ones(1, device=local) + 1
            if way == "after another":
                assert torch.ones(1, device=0).device.index == 0 and tensor.device.index == local
        dist.init_process_group("nccl")
        dist.all_reduce(tensor)
        """)
    result = job.check(4, nodes=2)
    assert (result["verdict"], result["findings"], result["program"]["runs"]) == ("ok", [], 16)


def test_every_way_to_ask_for_the_accelerator_finds_cuda(main_script):
    result = main_script("""
        assert torch.cuda.is_available() and torch.cuda.device_count() == 2 and not torch.cuda.is_initialized()
        assert torch._C._get_accelerator().type == torch.accelerator.current_accelerator().type == "cuda"
        assert torch.get_device_module() is torch.cuda and torch.backends.cuda.is_built()
        assert dist.get_default_backend_for_device(torch.accelerator.current_accelerator()).startswith("nccl")
        assert not torch.cuda.is_initialized()
        torch.accelerator.set_device_index(int(os.environ["RANK"]))
        assert torch.cuda.is_initialized()
        dist.init_process_group()
        side = torch.Stream()
        context = torch.cuda.stream(side)
        for _ in range(2):
            with context, context:
                assert torch.accelerator.current_stream() == side and isinstance(side, torch.Stream)
            assert torch.cuda.current_stream() == torch.cuda.default_stream()
        dist.broadcast_object_list(tensors := [torch.ones(1), torch.ones(1).cuda()], 0)
        assert [tensor.is_cuda for tensor in tensors] == [False, True]
        cache = torch.empty(2, 15 << 30, dtype=torch.bfloat16, device="cuda")
        cache[1, -1] = 3
        assert cache[1, -2:].tolist() == [0, 3]
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_nothing_in_the_public_surface_of_cuda_is_blamed_on_the_script(main_script):
    """Each name is called in a thread of its own, since one that has no stand-in stops its thread."""
    result = main_script("""
        import inspect, warnings
        warnings.simplefilter("ignore")
        tensor = join(0, 1)
        stream = torch.cuda.Stream()
        VALUES = {
            "device": 0, "peer_device": 0, "device_index": 0, "seed": 1, "fraction": 0.5, "stream": stream,
            "debug_mode": 0, "obj": tensor, "new_state": torch.get_rng_state(), "data_ptr": 0, "stream_ptr": 0,
            "new_states": [torch.get_rng_state()], "cuda_graph": torch.cuda.CUDAGraph(), "size": 8,
            "pool": torch.cuda.MemPool(), "res": 0,
        }
        called = 0
        for module in (torch.cuda, torch.accelerator):
            for name in module.__all__:
                function = getattr(module, name)
                if not callable(function):
                    continue
                try:
                    given = inspect.signature(function).parameters.values()
                except ValueError:
                    given = []
                needed = [one.name for one in given if one.default is one.empty and one.kind < one.VAR_POSITIONAL]
                if set(needed) <= VALUES.keys():
                    called += 1
                    values = [VALUES[one] for one in needed]
                    threading.Thread(target=lambda f, v: f(*v), args=(function, values), daemon=True).start()
        assert called > 100, called
        time.sleep(1)
        """).check(1)
    assert result["verdict"] in ("ok", "unknown")
    assert {finding["id"] for finding in result["findings"]} <= {"unseen-call"}


def test_attention_on_sharded_heads_equals_that_on_whole_tensors(script):
    result = script("""
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.tensor import Replicate, Shard, distribute_tensor
        attend = torch.nn.functional.scaled_dot_product_attention
        torch.manual_seed(0)
        mesh, whole = init_device_mesh("cuda", (2,)), torch.randn(2, 2, 4, 8, device="cuda", requires_grad=True)
        expected = attend(whole, whole, whole, is_causal=True)
        expected.sum().backward()
        for split in (Shard(0), Shard(1), Shard(2), Replicate()):
            part = distribute_tensor(whole.detach(), mesh, [split]).requires_grad_()
            result = attend(query=part, key=part, value=part, is_causal=True).full_tensor()
            result.sum().backward()
            torch.testing.assert_close((result, part.grad.full_tensor()), (expected, whole.grad))
        """).check()
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_variables_that_python_reads_as_it_starts_have_their_effect(script, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "elsewhere.py").write_text("")
    job = script("import elsewhere\nassert sys.flags.optimize == 0 and not sys.flags.hash_randomization")
    result = job.check(env={"PYTHONPATH": tmp_path / "lib", "PYTHONHASHSEED": 0}, python=sys.prefix)
    assert (result["verdict"], result["findings"]) == ("ok", [])


def test_an_exception_keeps_its_whole_message(script):
    result = script("""
        raise [ValueError, ImportError][rank]("first line\\nsecond line\\nthird line")
        """).check()
    assert [finding["id"] for finding in result["findings"]] == ["rank-failed", "import-failed"]
    assert all("second line" in one["message"] and "third line" in one["message"] for one in result["findings"])
