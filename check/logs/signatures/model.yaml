# The model, or the flags given for it. Where `check --launch` foresees the failure, the id is that of its finding.
signatures:
  - id: heads-not-divisible
    role: cause
    lines:
      - 'attention heads \(\d{1,6}\) must be divisible by tensor parallel size'
      - 'assert self\.total_num_(?:kv_)?heads % \w{0,20}tp_size == 0'
      - 'assert \w{0,20}tp_size % self\.total_num_kv_heads == 0'
    message: The model's attention heads do not divide evenly among the TP ranks
    fix: choose a tensor parallel size that divides the heads, and use pipeline parallelism for the other GPUs
    source: https://github.com/vllm-project/vllm/issues/11797

  - id: quantization-groups
    role: cause
    lines:
      - 'size is not aligned with the quantized weight shape'
      - 'is not divisible by {1,2}(?:group_size|min_thread_[nk])'
    message: At this tensor parallel size, a rank's share of a weight is not a whole number of quantization groups
    fix: lower the tensor parallel size, and use pipeline or expert parallelism for the other GPUs
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/model_executor/layers/quantization/auto_awq.py

  - id: quantization-blocks
    role: cause
    lines: 'is not divisible by weight quantization block_[nk]'
    message: At this tensor parallel size, a rank's share of a weight is not a whole number of FP8 blocks
    fix:
      any: lower the tensor parallel size; for a MoE model, turn on expert parallelism
      vllm: lower --tensor-parallel-size; for a MoE model, add --enable-expert-parallel
      sglang: lower --tp-size; for a MoE model, add --ep-size
    source: >-
      https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/model_executor/layers/quantization/utils/fp8_utils.py

  - id: size-not-divisible
    role: cause
    lines: 'AssertionError: \d{1,9} is not divisible by \d'
    message: One of the model's dimensions does not divide evenly among the ranks
    fix: choose a tensor parallel size that divides the first number in the line
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/distributed/utils.py

  - id: context-past-model-limit
    role: cause
    lines: 'is greater than the derived (?:max_model_len|context_length)'
    message: The context that was asked for is longer than the model's own
    fix:
      any: lower --max-model-len, or SGLang's --context-length, to the model's limit; or set the model's RoPE scaling
      sglang: lower --context-length to the model's limit, or set the model's RoPE scaling
    source:
      - https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/config/model.py
      - https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/configs/model_config.py

  - id: model-not-supported
    role: cause
    lines:
      - 'Model architectures .{1,300} are not supported for now'
      - 'Transformers does not recognize this architecture'
      - 'has no (?:vLLM|SGlang|SGLang) implementation'
      - 'Unknown architecture for AutoModelForCausalLM'
    message: This release of the engine, or of transformers, does not know the model's architecture
    fix: upgrade the engine and transformers to releases that list the model
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html#model-not-supported

  - id: model-not-inspected
    role: symptom
    lines: 'Model architectures .{1,300} failed to be inspected'
    message: vLLM could not import the model's code, which mostly means a missing package or an outdated binary
    fix: read the traceback above this line, and reinstall vLLM in a fresh environment
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html#model-failed-to-be-inspected

  - id: remote-code-not-trusted
    role: cause
    lines: ['trust_remote_code=True. (?:to allow|to remove|in LLM)', 'contains custom code which must be executed']
    message: The model needs code from its own repository
    fix: add --trust-remote-code, if you trust that repository
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/transformers_utils/config.py

  - id: model-gated
    role: cause
    lines:
      - 'GatedRepoError: '
      - 'trying to access a gated repo'
      - 'Cannot access gated repo'
      - '403 Client Error: Forbidden for url: https://huggingface\.co/'
    message: The model is gated, and the server has no access to it
    fix: accept the model's licence on the Hub, and give the server an HF_TOKEN that may read gated models
    source: https://github.com/huggingface/transformers/blob/main/src/transformers/utils/hub.py

  - id: model-not-found
    role: cause
    lines:
      - 'Invalid repository ID or local directory specified'
      - 'is not a local folder and is not a valid model identifier'
      - 'RepositoryNotFoundError: '
      - 'Repo id must (?:be in the form|use alphanumeric)'
      - 'Cannot find any model weights with'
      - 'does not appear to have a file named'
    message: The model's files are neither at that path nor on the Hub
    fix: check the name, and that the folder is mounted on every node and holds config.json and the weights
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/transformers_utils/config.py

  - id: hub-unreachable
    role: cause
    lines: ['LocalEntryNotFoundError: ', 'We couldn.t connect to .https?://']
    message: The model is not in the cache, and the Hub cannot be reached
    fix: download the model first and give its folder, or let the server reach the Hub
    source: https://github.com/huggingface/transformers/blob/main/src/transformers/utils/hub.py

  - id: checkpoint-damaged
    role: cause
    lines: 'Error while deserializing header'
    message: A safetensors file is cut off, or is only a Git LFS pointer
    fix: download the weights again, and compare the files' sizes with the Hub's
    source: https://github.com/huggingface/safetensors/blob/main/bindings/python/src/lib.rs

  - id: checkpoint-differs
    role: cause
    lines: ['weights were not initialized from checkpoint', 'There is no module or parameter named']
    message: The checkpoint's tensors are not those that the engine expects for this architecture
    fix: check that the config belongs to these weights, and that this release supports their quantization
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/model_executor/model_loader/default_loader.py

  - id: gpu-lacks-bfloat16
    role: cause
    lines: 'Bfloat16 is only supported on GPUs'
    message: This GPU has no bfloat16, which needs compute capability 8.0
    fix: add --dtype float16
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/platforms/cuda.py

  - id: gpu-lacks-quantization
    role: cause
    lines: ['the current GPU\. Min(?:imum)? capability', 'fp8e4nv (?:data type is )?not supported']
    message: This GPU is too old for the quantization of the weights or the KV cache
    fix: use a checkpoint in another format, or a newer GPU; `rankcast check --launch` tells which ones work
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/config/vllm.py

  - id: quantization-differs
    role: cause
    lines:
      - 'does not match the quantization method specified in the'
      - 'Cannot find the config file for '
      - 'Unknown quantization method: '
    message: The checkpoint is not quantized as --quantization says, or in a way that this release knows
    fix: leave --quantization out, so that the checkpoint's config decides; if it was not given, upgrade the engine
    source: &model-config https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/config/model.py

  - id: dtype-refused
    role: cause
    lines: ['is not supported for quantization method ', 'does not support float16\. Reason']
    message: The model or its quantization cannot run in this dtype
    fix: give --dtype a value that it supports
    source: *model-config

  - id: model-lacks-pipeline
    role: cause
    lines: 'Pipeline parallelism is not supported for this model'
    message: vLLM cannot split this model into pipeline stages
    fix: use --tensor-parallel-size in place of --pipeline-parallel-size
    source: *model-config

  - id: no-attention-backend
    role: cause
    lines: 'No valid attention backend found for'
    message: No attention back end supports this model, dtype and KV cache dtype on this GPU
    fix: the line gives each back end's reason; try without --kv-cache-dtype and --block-size, or on a newer GPU
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/platforms/cuda.py

  - id: budget-below-context
    role: cause
    lines: 'is smaller than max_model_len \(\d'
    message: Without chunked prefill, a step's token budget must hold the longest prompt
    fix: raise --max-num-batched-tokens, lower --max-model-len, or turn on chunked prefill
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/config/scheduler.py

  - id: port-variable-is-a-service
    role: cause
    lines: 'VLLM_PORT .{1,200} appears to be a URI'
    message: Kubernetes has set VLLM_PORT, as it does where a service is named vllm
    fix: rename the service, or unset VLLM_PORT in the container
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/envs.py

  - id: mpi-size-differs
    role: cause
    lines: ['mpiSize == tp \* pp', 'Engine world size .{1,30} != Runtime world size']
    message: The engine was built for another number of ranks than were started
    fix: start it with `mpirun -n N`, where N is TP x PP of the engine
    source: https://github.com/NVIDIA/TensorRT-LLM/issues/1950

  - id: engine-built-elsewhere
    role: cause
    lines:
      - 'engine plan file is generated on an incompatible device'
      - 'Version tag does not match'
      - 'Failed to deserialize cuda engine'
    message: The TensorRT engine was built for another GPU or by another version, or is incomplete
    fix: build it again, on this kind of GPU and with the same version of TensorRT-LLM that serves it
    source: https://github.com/NVIDIA/TensorRT-LLM/issues/1038

  - id: flag-refused
    role: cause
    lines: 'error: (?:unrecognized arguments: |argument -|the following arguments are required)'
    message: This release of the engine does not take the command line
    fix: correct the flag in the line; `rankcast check --launch` with --engine-version checks the whole command
    source: https://docs.python.org/3/library/argparse.html#exiting-methods

  - id: too-few-gpus
    role: cause
    lines:
      - 'is larger than the number of available GPUs'
      - 'number of required GPUs exceeds the total number of available'
      - 'CUDA error: invalid device ordinal'
      - 'local.rank \d{1,5} is out of bounds'
    message: The layout needs more GPUs than the server can see
    fix: >
      lower the tensor, pipeline or data parallel size, or check CUDA_VISIBLE_DEVICES and the container's GPUs; for
      several nodes, check that all have joined
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/config/parallel.py

  - id: ray-cannot-place
    role: cause
    lines:
      - 'Cannot provide a placement group'
      - 'Not enough resources to allocate \d'
      - 'Ray does not allocate any GPUs on the driver node'
      - 'Current node has no GPU available'
    message: Ray does not have the GPUs that the layout needs, on the nodes where vLLM wants them
    fix: &ray-status >
      check the free GPUs in `ray status`, and set VLLM_HOST_IP on each node to the address that Ray has for it
    source: &ray-utils https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/executor/ray_utils.py

  - id: waiting-for-ray
    role: stall
    lines: ['Waiting for creating a placement group of specs', 'No available node types can fulfill resource request']
    message: vLLM is waiting for Ray to find GPUs for its workers
    fix: *ray-status
    source: *ray-utils

  - id: replicas-differ
    role: cause
    lines: 'Configuration mismatch detected for engine'
    message: The data parallel replicas were started with different settings
    fix: give every node the same flags, apart from those for its ranks and addresses
    source: https://github.com/vllm-project/vllm/blob/v0.36.0/vllm/v1/engine/utils.py
