# Failures from public reports. Each log is written for this test, in the form of the report's. The causes are
# model-labelled, from the threads. The first finding must have the text `quotes`, and its message or its fix must
# match `advises`, which is the remedy in the thread. A bug in an engine has no remedy but to name the exception.
- source: https://github.com/vllm-project/vllm/issues/44548
  verdict: fails
  quotes: uid not found
  advises: USER
  log: |
    Traceback (most recent call last):
      File "/usr/local/lib/python3.12/dist-packages/torch/_inductor/runtime/cache_dir_utils.py", line 23, in default_cache_dir
      File "/usr/lib/python3.12/getpass.py", line 169, in getuser
    KeyError: 'getpwuid(): uid not found: 1000770000'

- source: https://github.com/NVIDIA/TensorRT-LLM/issues/1950
  verdict: fails
  quotes: mpiSize == tp * pp
  advises: mpirun
  log: |
    [TensorRT-LLM] TensorRT-LLM version: 0.10.0
    [TensorRT-LLM][INFO] MPI size: 1, rank: 0
    Traceback (most recent call last):
      File "/usr/lib/python3/dist-packages/tensorrt_llm/runtime/model_runner_cpp.py", line 98, in from_dir
    RuntimeError: [TensorRT-LLM][ERROR] Assertion failed: mpiSize == tp * pp (/src/runtime/worldConfig.cpp:99)

- source: https://github.com/vllm-project/vllm/issues/7201
  verdict: fails
  quotes: invalid usage
  advises: driver
  log: |
    INFO 08-06 09:00:03 pynccl.py:63] vLLM is using nccl==2.20.5
    [rank0]: Traceback (most recent call last):
    [rank0]:   File "/srv/vllm/distributed/device_communicators/pynccl_wrapper.py", line 223, in NCCL_CHECK
    [rank0]:     raise RuntimeError(f"NCCL error: {error_str}")
    [rank0]: RuntimeError: NCCL error: invalid usage (run with NCCL_DEBUG=WARN for details)

- source: https://github.com/sgl-project/sglang/issues/3467
  verdict: unknown
  quotes: began to connect
  advises: head node's address
  log: |
    INFO 02-10 08:00:00 __init__.py:190] Automatically detected platform cuda.
    [2025-02-10 08:00:04] server_args=ServerArgs(model_path='/models/m', tp_size=8, nnodes=2, node_rank=0)
    [2025-02-10 08:00:12 TP1] Init torch distributed begin.
    [2025-02-10 08:00:12 TP0] Init torch distributed begin.

- source: https://github.com/sgl-project/sglang/issues/24843
  verdict: fails
  quotes: must encode to exactly one token
  log: |
    [2026-05-09 08:03:00 DP2 TP2] Scheduler hit an exception: Traceback (most recent call last):
      File "/srv/sglang/srt/managers/scheduler.py", line 400, in __init__
    ValueError: think_end_token '</think>' must encode to exactly one token for constrained reasoning.

    [2026-05-09 08:03:00] Received sigquit from a child process. It usually means the child failed.

- source: https://github.com/sgl-project/sglang/issues/6229
  verdict: fails
  quotes: list index out of range
  log: |
    [TP1] Scheduler hit an exception:
    IndexError: list index out of range
    File "/srv/sglang/srt/managers/scheduler.py", line 1761, in move_ready_grammar_requests

- source: https://github.com/NovaSky-AI/SkyRL/issues/284
  verdict: fails
  quotes: EADDRINUSE
  advises: earlier server
  log: |
    (Rollout pid=500) (EngineCore_0 pid=640) ERROR 09-10 08:00:09 [core.py:700] EngineCore failed to start.
    (Rollout pid=500) (EngineCore_0 pid=640) ERROR 09-10 08:00:09 [core.py:700] torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. port: 41000, useIpv6: false, code: -98, name: EADDRINUSE, message: address already in use
    (Rollout pid=500) RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}
    (Rollout pid=501) (EngineCore_0 pid=641) INFO 09-10 08:00:10 [parallel_state.py:1134] rank 0 in world size 1 is assigned as DP rank 0, PP rank 0, TP rank 0, EP rank 0 [repeated 2x across cluster]
    (Rollout pid=501) (EngineCore_0 pid=641) INFO 09-10 08:00:11 [gpu_model_runner.py:1953] Starting to load model /models/m... [repeated 2x across cluster]

- source: https://github.com/NVIDIA/TensorRT-LLM/issues/13557
  verdict: fails
  quotes: expected at most 3
  absent: does not show the error
  log: |
    [06/03/2026-08:00:38] [TRT-LLM] [E] [executor][RANK 1] Failed to initialize executor on rank 1: ops::gather() expected at most 3 argument(s) but received 5 argument(s).
    [06/03/2026-08:00:38] [TRT-LLM] [E] [executor][RANK 0] Failed to initialize executor on rank 0: ops::gather() expected at most 3 argument(s) but received 5 argument(s).

- source: https://github.com/vllm-project/vllm/issues/2731
  verdict: unknown
  quotes: stopped producing tokens
  advises: enforce.eager
  log: |
    INFO 02-03 08:00:00 llm_engine.py:706] Avg prompt throughput: 910.0 tokens/s, Avg generation throughput: 301.5 tokens/s, Running: 9 reqs, Swapped: 0 reqs, Pending: 0 reqs
    INFO 02-03 08:00:10 llm_engine.py:706] Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: 0.0 tokens/s, Running: 9 reqs, Swapped: 0 reqs, Pending: 2 reqs
    INFO 02-03 08:00:20 llm_engine.py:706] Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: 0.0 tokens/s, Running: 9 reqs, Swapped: 0 reqs, Pending: 5 reqs
    INFO 02-03 08:00:30 llm_engine.py:706] Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: 0.0 tokens/s, Running: 9 reqs, Swapped: 0 reqs, Pending: 7 reqs

- source: https://github.com/sgl-project/sglang/issues/12533
  verdict: fails
  quotes: mlx5dv_devx_uar
  advises: privileged
  log: |
    [2025-11-03 08:02:00 DP0 TP0 EP0] Capture cuda graph begin. This can take up to several minutes. avail mem=30.00 GB
    /opt/nvshmem/src/modules/transport/ibgda/ibgda.cpp:1889: NULL value cannot allocate mlx5dv_devx_uar
    /opt/nvshmem/src/host/init/init.cu:1047: non-zero status: 7 nvshmem setup connections failed
    [2025-11-03 08:02:04] Rank 0 scheduler is dead. Please check if there are relevant logs.

- source: https://github.com/NVIDIA-NeMo/Gym/pull/1405
  verdict: fails
  quotes: Could not find nvcc
  advises: flashinfer-jit-cache
  log: |
    (EngineCore pid=90) ERROR 05-26 08:01:00 [core.py:1100] EngineCore failed to start.
    (EngineCore pid=90) ERROR 05-26 08:01:00 [core.py:1100] RuntimeError: Could not find nvcc and default cuda_home='/usr/local/cuda' doesn't exist
    (APIServer pid=7) RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}

- source: https://github.com/1CatAI/1Cat-vLLM/issues/94
  verdict: fails
  quotes: 'Min capability: 75'
  advises: too old
  log: |
    (EngineCore pid=90) INFO 07-11 08:00:57 [default_loader.py:397] Loading weights took 21.00 seconds
    (EngineCore pid=90) ERROR 07-11 08:00:58 [core.py:1266] EngineCore failed to start.
    (EngineCore pid=90) ERROR 07-11 08:00:58 [core.py:1266] RuntimeError: ('Quantization scheme is not supported for ', 'the current GPU. Min capability: 75. ', 'Current capability: 70.')

- source: https://github.com/runpod-workers/worker-vllm/pull/258
  verdict: fails
  quotes: all_special_tokens_extended
  advises: version of transformers
  log: |
    (APIServer pid=7) INFO 02-03 08:00:01 [api_server.py:1839] vLLM API server version 0.11.0
    (APIServer pid=7) Traceback (most recent call last):
    (APIServer pid=7)   File "/usr/lib/python3/dist-packages/vllm/transformers_utils/tokenizer.py", line 99, in get_cached_tokenizer
    (APIServer pid=7) AttributeError: TokenizersBackend has no attribute all_special_tokens_extended

- source: https://github.com/HabanaAI/vllm-fork/pull/2040
  verdict: fails
  quotes: has no attribute 'Conv1D'
  advises: version of transformers
  log: |
    (VllmWorkerProcess pid=300) ERROR 10-16 08:00:56 [multiproc_worker_utils.py:303] Exception in worker VllmWorkerProcess while processing method load_model.
    (VllmWorkerProcess pid=300) ERROR 10-16 08:00:56 [multiproc_worker_utils.py:303]   File "/usr/lib/python3/dist-packages/neural_compressor/torch/utils/utility.py", line 41, in <module>
    (VllmWorkerProcess pid=300) ERROR 10-16 08:00:56 [multiproc_worker_utils.py:303] AttributeError: module 'transformers.modeling_utils' has no attribute 'Conv1D'

- source: https://github.com/NVIDIA/TensorRT-LLM/issues/1038
  verdict: fails
  quotes: Version tag does not match
  advises: same version
  log: |
    [TensorRT-LLM][INFO] Loaded engine size: 3200 MiB
    [TensorRT-LLM][ERROR] 1: [stdArchiveReader.cpp::stdArchiveReaderInitCommon::47] Error Code 1: Serialization (Serialization assertion stdVersionRead == kSERIALIZATION_VERSION failed.Version tag does not match. Note: Current Version: 236, Serialized Engine Version: 228)
    RuntimeError: [TensorRT-LLM][ERROR] Assertion failed: Failed to deserialize cuda engine (/src/runtime/tllmRuntime.cpp:72)

- source: https://github.com/run-llama/llama_index/issues/12318
  verdict: fails
  quotes: incompatible device
  advises: build
  log: |
    [TensorRT-LLM] TensorRT-LLM version: 0.8.0
    [03/27/2024-08:00:02] [TRT] [E] 6: The engine plan file is generated on an incompatible device, expecting compute 8.6 got compute 9.0, please rebuild.
    Traceback (most recent call last):
      File "/usr/lib/python3/dist-packages/tensorrt_llm/runtime/generation.py", line 176, in __prepare
        assert self.engine is not None
    AssertionError

- source: https://github.com/odysseus-dev/odysseus/issues/6157
  verdict: fails
  quotes: Permission denied
  advises: writ
  log: |
    PermissionError: [Errno 13] Permission denied: '/srv/.cache/vllm'
    PermissionError: [Errno 13] Permission denied: '/srv/.cache/flashinfer'
    RuntimeError: Engine core initialization failed. See root cause above.

- source: https://github.com/sgl-project/sglang/issues/3226
  verdict: fails
  quotes: connectFullMesh
  advises: GLOO_SOCKET_IFNAME
  log: |
    [2025-01-30 08:00:12 TP9] Init torch distributed begin.
    [2025-01-30 08:00:14 TP9] Scheduler hit an exception: Traceback (most recent call last):
      File "/srv/sglang/srt/distributed/parallel_state.py", line 180, in __init__
    RuntimeError: Gloo connectFullMesh failed with [../third_party/gloo/gloo/transport/tcp/pair.cc:144] no error

- source: https://github.com/ovg-project/kvcached/issues/29
  verdict: fails
  quotes: Free memory on device
  advises: Another process
  log: |
    Traceback (most recent call last):
      File "/srv/vllm/v1/worker/gpu_worker.py", line 145, in init_device
        raise ValueError(
    ValueError: Free memory on device (41.00/79.15 GiB) on startup is less than desired GPU memory utilization (0.9, 71.24 GiB).

- source: https://github.com/vllm-project/vllm/issues/17238
  verdict: fails
  quotes: No available memory for the cache blocks
  advises: max-num-seqs
  log: |
    INFO 04-27 08:00:31 [monitor.py:33] torch.compile takes 20.00 s in total
    ERROR 04-27 08:00:32 [core.py:340] ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization` when initializing the engine.

- source: https://github.com/sgl-project/sglang/issues/4730
  verdict: fails
  quotes: CUDA out of memory
  advises: mem-fraction-static
  log: |
    [2025-03-24 08:10:00 TP0] Decode batch. #running-req: 900, #token: 200000, token usage: 0.70
    [2025-03-24 08:10:01 TP0] TpModelWorkerClient hit an exception: Traceback (most recent call last):
      File "/srv/sglang/srt/layers/sampler.py", line 60, in forward
    torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 512.00 MiB. GPU 0 has a total capacity of 44.52 GiB

- source: https://github.com/vllm-project/vllm/issues/9920
  verdict: unknown
  quotes: KV cache was sized
  advises: ACS
  log: |
    desk:10:20 [0] NCCL INFO comm 0x2000 rank 0 nranks 2 cudaDev 0 nvmlDev 0 busId 47000 commId 0x47dc - Init COMPLETE
    desk:11:21 [1] NCCL INFO Channel 00 : 1[1] -> 0[0] via SHM/direct/direct
    INFO 11-01 08:00:33 distributed_gpu_executor.py:56] # GPU blocks: 90000, # CPU blocks: 9000
    Processed prompts:   0%|          | 0/4 [00:00<?, ?it/s, est. speed input: 0.00 toks/s, output: 0.00 toks/s]

- source: https://github.com/vllm-project/vllm/issues/1801
  verdict: unknown
  quotes: rank 1
  advises: driver|NCCL_P2P_DISABLE
  log: |
    (RayWorker pid=400) [E ProcessGroupNCCL.cpp:474] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=1800000) ran for 1800200 milliseconds before timing out.
    (RayWorker pid=400) [E ProcessGroupNCCL.cpp:494] To avoid data inconsistency, we are taking the entire process down.

- source: https://github.com/vllm-project/vllm/issues/15461
  verdict: fails
  quotes: Permission denied
  advises: user
  log: |
    /bin/sh: 1: vllm: Permission denied

- source: https://github.com/vllm-project/vllm/issues/4912
  verdict: fails
  quotes: Failed to import transformers
  advises: version
  log: |
    Traceback (most recent call last):
      File "/usr/lib/python3/dist-packages/transformers/utils/import_utils.py", line 1512, in _get_module
    RuntimeError: Failed to import transformers.generation.utils because of the following error (look up to see its traceback):
    'FieldInfo' object has no attribute 'required'

- source: https://github.com/sgl-project/sglang/issues/4717
  verdict: fails
  quotes: captures_underway
  log: |
    [2025-03-24 08:01:00 TP0] Scheduler hit an exception: Traceback (most recent call last):
      File "/srv/sglang/srt/model_executor/model_runner.py", line 300, in load_model
    RuntimeError: captures_underway.empty() INTERNAL ASSERT FAILED at "../c10/cuda/CUDACachingAllocator.cpp":2967

- source: https://github.com/TrelisResearch/one-click-llms/pull/18
  verdict: unknown
  quotes: NCCL's communicators
  advises: NCCL_P2P_DISABLE
  log: |
    (Worker pid=31) INFO 04-02 08:00:20 [parallel_state.py:1393] world_size=2 rank=1 local_rank=1 distributed_init_method=tcp://127.0.0.1:40000 backend=nccl
    (Worker pid=30) INFO 04-02 08:00:20 [parallel_state.py:1393] world_size=2 rank=0 local_rank=0 distributed_init_method=tcp://127.0.0.1:40000 backend=nccl
    (Worker pid=30) INFO 04-02 08:00:21 [pynccl.py:111] vLLM is using nccl==2.27.5
