signatures:
  - id: worker-stalled
    role: stall
    lines: 'No available (?:shared memory broadcast )?block found in \d'
    message: vLLM has been waiting for a worker, which hangs or is busy with something slow
    fix: &stacks run `py-spy dump --pid PID` on each worker, and look for the one whose stack differs from the others'
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/distributed/device_communicators/shm_broadcast.py

  - id: no-tokens
    role: stall
    at-least: 3
    lines: 'Avg prompt throughput: 0\.0 tokens/s, Avg generation throughput: 0\.0 tokens/s, Running: [1-9]'
    message: Requests are running, but the workers have stopped producing tokens
    fix: >
      run `py-spy dump --pid PID` on each worker, and look for the one whose stack differs; try --enforce-eager and
      --disable-custom-all-reduce
    source: https://github.com/vllm-project/vllm/issues/2731

  - id: waiting-for-engines
    role: stall
    at-least: 3
    lines: 'Waiting for \d{1,5} local, [1-9]\d{0,4} remote core engine proc\(s\) to connect'
    message: vLLM is waiting for data parallel replicas on other nodes
    fix: start every node, with the same --data-parallel-address and --data-parallel-rpc-port, and open that port
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/engine/utils.py

  - id: health-check-failed
    role: stall
    lines: 'Health check failed\. Server couldn.t get a response'
    message: SGLang's workers did not answer a health check, because they hang or are overloaded
    fix: *stacks
    source: https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/entrypoints/http_server.py

  - id: step-timed-out
    role: timeout
    lines:
      - 'RPC call to \w{1,60} timed out'
      - 'Engine iteration timed out'
      - 'RayChannelTimeoutError: '
      - 'atchdog timeout \(self\.watchdog_timeout='
      - 'Hang detected (?:after \d|on rank )'
    message: >
      The engine gave up on a step that its workers did not finish. A rank that reports this may only be waiting for
      another
    fix:
      any: >
        compare the workers' stack traces, from the log or from `py-spy dump`, and look for the one that differs; run
        with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL to log every call
      vllm: >
        run `py-spy dump --pid PID` on each worker while it hangs, and look for the one whose stack differs; try
        --disable-custom-all-reduce and --enforce-eager; if the step is only slow, raise
        VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS
      sglang: >
        compare the workers' stack traces, which the watchdog prints if py-spy is installed; try
        --disable-custom-all-reduce; if the step is only slow, raise --watchdog-timeout
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/executor/multiproc_executor.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/utils/watchdog.py
      - https://github.com/NVIDIA/TensorRT-LLM/blob/main/tensorrt_llm/_torch/pyexecutor/hang_detector.py

  - id: start-up-timed-out
    role: timeout
    lines:
      - 'Timed out waiting for (?:new )?engine(?:s| core processes) to (?:start|send)'
      - 'could finish the model loading, but there are other ranks that didn'
    message: The engine gave up waiting for workers that were slow to start, or had died
    fix:
      any: read the other nodes' logs, and put the model on a local disk
      vllm: read the other nodes' logs, put the model on a local disk, or raise VLLM_ENGINE_READY_TIMEOUT_S
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/engine/core_client.py
      - https://github.com/sgl-project/sglang/blob/v0.4.6/python/sglang/srt/model_executor/model_runner.py

  - id: cpu-wait-timed-out
    role: timeout
    lines: ['Timed out waiting \d{1,12}ms for (?:recv|send) operation', 'wait timeout after \d']
    message: A rank gave up waiting for another on the CPU, in Gloo or in PyTorch's store
    fix: read the last lines and the stack traces of the ranks that did not report this
    source: https://github.com/pytorch/gloo/blob/main/gloo/transport/tcp/unbound_buffer.cc

  - id: watchdog-stuck
    role: timeout
    lines: 'watchdog got stuck for \d'
    message: PyTorch's watchdog was itself blocked, in a call to NCCL or CUDA, or by a thread that held Python's lock
    fix: run `py-spy dump --native --pid PID` on each worker while it hangs, and look for the one whose stack differs
    source: https://github.com/sgl-project/sglang/issues/1691

  # This has no message, because the reader of PyTorch's watchdog says more.
  - id: collective-timed-out
    role: timeout
    lines:
      - 'caught collective operation timeout'
      - 'timed out in blocking wait'
      - 'Timeout at (?:NCCL work|collective): '
      - 'Received a (?:dump signal|global timeout|timeout signal)'
      - 'Operation timed out after \d{1,12} ms'
      - 'Aborting process on rank \d{1,9} due to timeout'
    source: https://github.com/pytorch/pytorch/tree/main/torch/csrc/distributed/c10d
