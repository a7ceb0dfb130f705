# The steps of a start-up, in order. Each `fix` is for a log that ends or stalls there.
stages:
  - id: launched
    lines: ['vLLM API server version', 'non-default args: ', 'server_args=(?:ServerArgs\(|\{)']
    message: the server read its arguments
    fix: if it hangs here, check that the model's files can be reached, and that every node was started
    source:
      - https://github.com/vllm-project/vllm/blob/v0.11.0/vllm/entrypoints/openai/api_server.py
      - https://github.com/sgl-project/sglang/blob/v0.4.6/python/sglang/srt/entrypoints/engine.py

  - id: starting-workers
    lines: ['Initializing an? (?:V\d )?LLM engine', 'Starting TensorRT.LLM init', 'TensorRT.LLM version: ']
    message: the engine began to start its workers
    fix: if it hangs here, check that every node was started, and that Ray or the launcher has enough free GPUs
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/engine/core.py
      - https://github.com/NVIDIA/TensorRT-LLM/blob/main/tensorrt_llm/__init__.py

  - id: joining
    lines: ['world_size=\d{1,6} rank=\d{1,6} local_rank=', 'Init (?:torch distributed|parallel) begin']
    message: the ranks began to connect to each other
    fix: >
      if it hangs here, check that every node was started and can reach the head node's address and port, and set
      GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME to the interface that joins the nodes
    source:
      - https://docs.vllm.ai/en/latest/usage/troubleshooting.html#incorrect-network-setup
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/distributed/bootstrap.py

  - id: creating-communicators
    lines: ['is using nccl==']
    message: the ranks began to create NCCL's communicators, and to try them with an all-reduce
    fix: >
      if it hangs here on one node, turn off ACS and the IOMMU, or set NCCL_P2P_DISABLE=1; on several nodes, set
      NCCL_SOCKET_IFNAME. NCCL_DEBUG=INFO shows which paths NCCL takes
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/distributed/device_communicators/pynccl.py
      - https://docs.vllm.ai/en/latest/usage/troubleshooting.html#incorrect-hardwaredriver

  - id: connected
    lines: ['in world size \d{1,6} is assigned as', 'Init (?:torch distributed|parallel) ends']
    message: the ranks were connected
    fix: if it hangs here, check that every node can reach the model's files
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/distributed/parallel_state.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/distributed/bootstrap.py

  - id: loading-weights
    lines:
      - 'Starting to load model '
      - 'Loading model from scratch'
      - 'Load weight begin'
      - 'Loading (?:safetensors|pt) checkpoint shards'
      - 'Prefetching [\d.]{1,12}GB checkpoint files'
    message: the workers began to download or load the weights
    fix: >
      a download or a network disk can be slow, so put the model on a local disk, and check the host's free memory;
      --load-format dummy shows whether loading is the problem
    source:
      - https://docs.vllm.ai/en/latest/usage/troubleshooting.html#hangs-loading-a-model-from-disk
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/model_executor/model_runner.py

  - id: weights-loaded
    lines:
      - 'Model loading took '
      - 'Loading model weights took '
      - 'Load weight end'
      - 'Use [\d.]{1,12} GB for model weights'
      - 'Memory used after loading model weights'
    message: the weights were loaded; next, the workers compile kernels and run the model for the first time
    fix: &compiling
      any: compiling can take minutes, so check whether the workers are using the CPU
      vllm: >
        compiling can take minutes, so check whether the workers are using the CPU; if they are not, try
        --enforce-eager, and then --disable-custom-all-reduce; if the GPUs are at 100% and talk over PCIe, turn off ACS
        and the IOMMU
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/worker/gpu/model_runner.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/model_executor/model_runner.py

  - id: compiling
    lines: ['Dynamo bytecode transform time', 'torch\.compile (?:takes|took) ']
    message: the workers were compiling the model
    fix: *compiling
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/compilation/backends.py

  - id: kv-cache-sized
    lines:
      - 'Available KV cache memory: '
      - 'KV cache size: [\d,]{1,20} tokens'
      - 'GPU blocks: \d'
      - 'KV Cache is allocated'
      - 'Memory pool end'
      - 'GiB for max tokens in paged KV cache'
    message: the KV cache was sized; next, the workers warm up
    fix: *compiling
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/worker/gpu_worker.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/mem_cache/kv_cache_configurator.py
      - https://github.com/NVIDIA/TensorRT-LLM/blob/main/docs/source/reference/memory.md

  - id: capturing-graphs
    lines:
      - 'Capturing (?:CUDA graph|cudagraphs for|the model for CUDA graphs|batches )'
      - 'Capture [\w ]{0,40}(?:cuda|CUDA) graph begin'
      - 'Creating CUDA graph instances for '
      - 'Running CUDA graph capture for '
    message: the workers began to capture CUDA graphs
    fix:
      any: if it hangs here, turn CUDA graphs off to see whether they are the cause
      vllm: if it hangs here, try --disable-custom-all-reduce, and then --enforce-eager
      sglang: >
        if it hangs here, try --disable-custom-all-reduce, and then --disable-cuda-graph
        (--cuda-graph-backend-decode=disabled in SGLang 1.0)
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/worker/gpu/cudagraph_utils.py
      - https://github.com/sgl-project/sglang/blob/v0.4.6/python/sglang/srt/model_executor/model_runner.py
      - https://github.com/NVIDIA/TensorRT-LLM/blob/main/tensorrt_llm/_torch/pyexecutor/model_engine.py

  - id: warmed-up
    lines:
      - 'Graph capturing finished in '
      - 'init engine \(profile, create kv cache, warmup model\) took'
      - 'Capture [\w ]{0,40}(?:cuda|CUDA) graph end'
      - 'max_total_num_tokens=\d{1,12}, (?:chunked_prefill_size|max_prefill_tokens)='
    message: the workers were warmed up; next, the HTTP server starts
    fix: if it hangs here, check that the other replicas and nodes got as far
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/engine/core.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/managers/scheduler.py

  - id: ready
    lines: ['Application startup complete', 'The server is fired up and ready to roll']
    message: the server was up
    source:
      - https://github.com/encode/uvicorn/blob/master/uvicorn/lifespan/on.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/entrypoints/http_server.py

  - id: serving
    lines:
      - 'Avg (?:prompt|generation) throughput: (?!0\.0 )\d'
      - 'Processed prompts: {1,3}[1-9]\d{0,2}%'
      - 'Decode batch[^#]{0,20}#running-req'
      - 'iter = \d{1,12}, .{0,300}num_scheduled_requests\W{1,3}[1-9]'
    message: the server was generating tokens
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/metrics/loggers.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/managers/scheduler_components/metrics_reporter.py
      - https://github.com/NVIDIA/TensorRT-LLM/blob/main/tensorrt_llm/_torch/pyexecutor/py_executor.py
