signatures:
  - id: kv-cache-too-small
    role: cause
    lines:
      - 'KV cache is needed, which is larger than the available KV cache'
      - 'is larger than the maximum number of tokens that can be stored in KV cache'
    message: The KV cache cannot hold one request of the longest length
    fix: >
      lower --max-model-len, or raise --gpu-memory-utilization or --tensor-parallel-size; `rankcast check --launch`
      gives the longest context that fits
    source: &planning https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/core/kv_cache_planning.py

  - id: no-memory-for-kv-cache
    role: cause
    lines:
      - 'No available memory for the cache blocks'
      - 'Not enough memory\. Please try to increase --mem-fraction-static'
      - 'Loaded weights leave no GPU memory for the KV cache'
    message: The weights and the activations leave no GPU memory for the KV cache
    fix:
      any: raise --gpu-memory-utilization, or SGLang's --mem-fraction-static; or use more GPUs or a quantized model
      vllm: >
        raise --gpu-memory-utilization or --tensor-parallel-size, lower --max-num-seqs, --max-num-batched-tokens or
        --max-model-len, or use a quantized model
      sglang: raise --mem-fraction-static or --tp-size, or use a quantized model
    source:
      - *planning
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/model_executor/pool_configurator.py

  - id: too-few-state-blocks
    role: cause
    lines: 'exceeds available Mamba cache blocks'
    message: Each sequence needs a block for its Mamba or linear-attention state, and there are too few
    fix: lower --max-num-seqs to the number in the line, or raise --gpu-memory-utilization
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/config/compilation.py

  - id: gpu-memory-in-use
    role: cause
    own: true
    lines:
      - 'on startup is less than (?:desired GPU memory utilization|the engine.s budget)'
      - 'Error: The memory capacity is unbalanced'
      - 'Error in memory profiling\. '
    message: Another process uses memory on this GPU
    fix:
      any: find it with nvidia-smi and stop it, or choose other GPUs with CUDA_VISIBLE_DEVICES
      vllm: >
        find it with nvidia-smi and stop it, choose other GPUs with CUDA_VISIBLE_DEVICES, or lower
        --gpu-memory-utilization
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/worker/utils.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/distributed/bootstrap.py

  - id: weights-out-of-memory
    role: cause
    own: true
    during: loading-weights
    lines: &out-of-memory
      - 'CUDA out of memory'
      - 'HIP out of memory'
      - 'CUDA error: out of memory'
      - 'Cuda failure (?:\d{1,3} )?.out of memory'
      - 'Failed to CUDA (?:calloc|malloc) '
      - 'Executor creation failed due to insufficient GPU memory'
    message: A GPU ran out of memory while the weights were loading
    fix: >
      use more GPUs with tensor or pipeline parallelism, or a quantized model, and check with nvidia-smi that nothing
      else uses them; `rankcast plan` lists the layouts that fit
    source: &conserving https://docs.vllm.ai/en/latest/usage/troubleshooting.html#out-of-memory

  - id: out-of-memory
    role: cause
    own: true
    lines: *out-of-memory
    message: A GPU ran out of memory
    fix:
      any: >
        check with nvidia-smi that nothing else uses it; then lower the batch size or the engine's share of memory
        (--gpu-memory-utilization or --mem-fraction-static), or use more GPUs
      vllm: >
        lower --gpu-memory-utilization, --max-num-seqs or --max-num-batched-tokens; if the weights themselves do not
        fit, raise --tensor-parallel-size
      sglang: >
        lower --mem-fraction-static, --chunked-prefill-size or the largest batch of CUDA graphs; if the weights
        themselves do not fit, raise --tp-size
      trtllm: >
        lower free_gpu_memory_fraction or max_num_tokens; if the weights themselves do not fit, raise --tp_size
    source: *conserving

  - id: kv-pool-exhausted
    role: cause
    lines: ['out of memory\. Try to lower your batch size', 'Out of memory\. Try to lower your batch size']
    message: SGLang scheduled more tokens than its KV cache had free
    fix: lower --max-running-requests or --chunked-prefill-size, or raise --mem-fraction-static
    source: https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/mem_cache/allocation.py

  - id: kv-pool-leak
    role: cause
    lines: 'memory leak detected!'
    message: SGLang lost track of part of its KV cache or its request slots, which is a bug in SGLang
    fix: try a newer release, and report it with this log
    source: >-
      https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/managers/scheduler_components/invariant_checker.py

  - hazard: shm-refused
    role: cause
    lines: 'Insufficient space in /dev/shm'
    message: /dev/shm is too small for vLLM's message queues
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/distributed/device_communicators/shm_broadcast.py

  - hazard: small-shm
    role: cause
    lines:
      - 'Error while creating shared memory segment'
      - 'failed to extend /dev/shm/'
      - 'posix_fallocate failed ?: No space left'
    message: NCCL could not create its shared memory in /dev/shm, which is most likely too small
    fix: >
      start the container with --ipc=host, or with a --shm-size of several GiB; in Kubernetes, mount an emptyDir with
      `medium: Memory` at /dev/shm
    source: https://github.com/NVIDIA/nccl/blob/master/src/misc/shmutils.cc

  - id: bus-error
    role: symptom
    lines:
      - 'Caught signal 7 \(Bus error'
      - 'Fatal Python error: Bus error'
      - 'Bus error {1,30}\(core dumped\)'
      - 'exit ?code:? -7\b'
      - 'signal SIGBUS'
    message: A process died of a bus error, as it does when /dev/shm is full
    fix: start the container with --ipc=host, or with a larger --shm-size
    source: https://github.com/NVIDIA/TensorRT-LLM/issues/674

  - id: host-out-of-memory
    role: cause
    lines:
      - 'killed due to the node running low on memory'
      - 'Detected \d{1,6} oom.kill event'
      - 'DefaultCPUAllocator: can.t allocate memory'
      - 'Out of memory: Killed process'
      - 'OOMKilled'
    message: The host ran out of memory
    fix: give the container or the job more RAM, or lower what the engine keeps there, such as offloaded weights or KV
    source: https://docs.ray.io/en/latest/ray-core/scheduling/ray-oom-prevention.html

  - id: process-killed
    role: symptom
    lines:
      - 'exit ?code:? (?:-9|137)\b'
      - 'Exit code: -9\b'
      - 'exited with code 137'
      - 'signal SIGKILL'
      - 'exited on signal 9 '
    message: A process was killed, which is what the kernel does when the host is out of memory
    fix: look for the OOM killer in `dmesg -T`, and give the container or the job more RAM
    source: https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/entrypoints/engine.py

  - id: too-many-open-files
    role: cause
    lines: 'Too many open files'
    message: A process reached its limit of open files
    fix: raise it with `ulimit -n 131072`, or a container's --ulimit nofile=131072
    source: https://github.com/pytorch/pytorch/issues/137695

  - id: disk-full
    role: cause
    lines: ['Errno 28\] No space left on device', 'Errno 122\] Disk quota exceeded']
    message: A disk or /dev/shm is full
    fix: check `df -h` for the model's cache, the compile cache, /tmp and /dev/shm
    source: https://docs.python.org/3/library/errno.html#errno.ENOSPC
