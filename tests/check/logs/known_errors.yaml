# By the id of its finding, a line for each known error, in the words of the program that prints it.
kv-cache-too-small:
  - "ValueError: The model's max seq len (32768) is larger than the maximum number of tokens that can be stored in KV cache (9000)."
  - "ValueError: To serve at least one request with the model's max seq len (9), (2 GiB KV cache is needed, which is larger than the available KV cache memory (1 GiB)."
no-memory-for-kv-cache:
  - "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static."
  - "ValueError: Loaded weights leave no GPU memory for the KV cache under --mem-fraction-static=0.5."
too-few-state-blocks: ["ValueError: max_num_seqs (1024) exceeds available Mamba cache blocks (300)."]
gpu-memory-in-use: ["RuntimeError: The memory capacity is unbalanced. Some GPUs may be occupied by other processes."]
weights-out-of-memory: ["Load weight begin. avail mem=23 GB\ntorch.OutOfMemoryError: CUDA out of memory."]
out-of-memory:
  - "Load weight end.\ntorch.OutOfMemoryError: HIP out of memory."
  - "RuntimeError: Worker failed with error 'CUDA out of memory. Tried to allocate 2 GiB', please check the stack trace"
  - "n0:7:9 [0] include/alloc.h:228 NCCL WARN Cuda failure 2 'out of memory'"
  - "RuntimeError: Executor creation failed due to insufficient GPU memory."
kv-pool-exhausted: ["RuntimeError: Decode out of memory. Try to lower your batch size."]
kv-pool-leak: ["ValueError: token_to_kv_pool_allocator memory leak detected! available_size=9"]
shm-refused: ["RuntimeError: Insufficient space in /dev/shm for the queue: 160 MiB required, 64 MiB free."]
small-shm: ["n0:7:9 [0] misc/shmutils.cc:72 NCCL WARN Error: failed to extend /dev/shm/nccl-x to 9637892 bytes"]
bus-error: ["[n0:7:0:7] Caught signal 7 (Bus error: nonexistent physical address)"]
host-out-of-memory: ["slurmstepd: error: Detected 1 oom_kill event in StepId=7.0."]
process-killed:
  - "RuntimeError: Rank 1 scheduler died during initialization (exit code: -9)."
  - "vllm-1 exited with code 137"
too-many-open-files: ["OSError: [Errno 24] Too many open files"]
disk-full: ["OSError: [Errno 28] No space left on device"]
heads-not-divisible:
  - "  Value error, Total number of attention heads (28) must be divisible by tensor parallel size (8)."
  - "    assert self.total_num_heads % tp_size == 0\nAssertionError"
quantization-groups: ["ValueError: The input size is not aligned with the quantized weight shape."]
quantization-blocks: ["ValueError: The output_size = 192 is not divisible by weight quantization block_n = 128."]
size-not-divisible: ["AssertionError: 32064 is not divisible by 5"]
context-past-model-limit: ["ValueError: User-specified max_model_len (9999) is greater than the derived max_model_len (4096)"]
model-not-supported: ["ValueError: Model architectures ['NewForCausalLM'] are not supported for now."]
model-not-inspected: ["ValueError: Model architectures ['OldForCausalLM'] failed to be inspected."]
remote-code-not-trusted: ["RuntimeError: Consider setting `trust_remote_code=True` in LLM or using the flag"]
model-gated: ["OSError: You are trying to access a gated repo."]
model-not-found: ["ValueError: Invalid repository ID or local directory specified: '/m'."]
hub-unreachable: ["OSError: We couldn't connect to 'https://hub.example' to load the files"]
checkpoint-damaged: ["safetensors_rust.SafetensorError: Error while deserializing header: header too large"]
checkpoint-differs: ["ValueError: Following weights were not initialized from checkpoint: {'lm_head.weight'}"]
gpu-lacks-bfloat16: ["ValueError: Bfloat16 is only supported on GPUs with compute capability of at least 8.0."]
gpu-lacks-quantization: ["ValueError: The quantization method awq is not supported for the current GPU. Minimum capability: 75."]
quantization-differs: ["ValueError: Cannot find the config file for awq"]
dtype-refused: ["ValueError: torch.bfloat16 is not supported for quantization method gptq."]
model-lacks-pipeline: ["NotImplementedError: Pipeline parallelism is not supported for this model."]
no-attention-backend: ["ValueError: No valid attention backend found for cuda with head_size=576."]
budget-below-context: ["ValueError: max_num_batched_tokens (2048) is smaller than max_model_len (8192)."]
port-variable-is-a-service: ["ValueError: VLLM_PORT 'tcp://192.0.2.1:8000' appears to be a URI."]
mpi-size-differs: ["AssertionError: Engine world size (2 * 1) != Runtime world size (1)"]
engine-built-elsewhere: ["RuntimeError: [TensorRT-LLM][ERROR] Assertion failed: Failed to deserialize cuda engine"]
flag-refused: ["vllm: error: unrecognized arguments: --swap-space 4"]
too-few-gpus: ["ValueError: World size (8) is larger than the number of available GPUs (4) in this node."]
ray-cannot-place: ["ValueError: Ray does not allocate any GPUs on the driver node."]
replicas-differ: ["RuntimeError: Configuration mismatch detected for engine 3."]
no-gpu: ["RuntimeError: Failed to infer device type, please set the environment variable"]
driver-too-old: ["RuntimeError: CUDA error: the provided PTX was compiled with an unsupported toolchain."]
no-kernel-for-gpu: ["torch.AcceleratorError: CUDA error: no kernel image is available for execution on the device"]
ptxas-too-old: ["ptxas fatal   : Value 'sm_110a' is not defined for option 'gpu-name'"]
fabric-manager: ["RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized"]
binaries-differ: ["ImportError: /venv/vllm/_C.abi3.so: undefined symbol: _ZN3c10"]
transformers-differs: ["ImportError: cannot import name 'Old' from 'transformers'"]
user-has-no-name: ["KeyError: 'getpwuid(): uid not found: 1001'"]
permission-denied: ["OSError: [Errno 30] Read-only file system: '/.cache'"]
no-nvcc: ["RuntimeError: Could not find nvcc and default cuda_home='/usr/local/cuda' doesn't exist"]
library-missing: ["ImportError: libcudart.so.12: cannot open shared object file: No such file or directory"]
cuda-before-fork: ["RuntimeError: Cannot re-initialize CUDA in forked subprocess."]
main-not-guarded: ["RuntimeError: \n        An attempt has been made to start a new process before the"]
no-compiler: ["RuntimeError: Failed to find C compiler. Please specify via CC environment variable."]
illegal-memory-access: ["  what():  CUDA error: an illegal memory access was encountered"]
gpu-hardware-error: ["RuntimeError: CUDA error: uncorrectable ECC error encountered"]
graph-capture-failed: ["Exception: Capture cuda graph failed: something"]
executor-failed: ["[TRT-LLM] [E] Failed to initialize executor on rank 0: tuple index out of range"]
segmentation-fault: ["Fatal Python error: Segmentation fault"]
hipblaslt-open-files: ["rocblaslt error: Could not load /opt/rocm/lib/hipblaslt/library/TensileLibrary_lazy_gfx942.dat"]
port-in-use: ["OSError: [Errno 98] Address already in use"]
gloo-hostname: ["RuntimeError: [enforce fail] Unable to find address for: eth7"]
ranks-did-not-join: ["torch.distributed.DistStoreError: Timed out after 601 seconds waiting for clients. 8/16 clients joined."]
node-addresses-differ: ["RuntimeError: Every node should have a unique IP address. Got 2 nodes"]
nccl-wrong-interface:
  - "n0:7:7 [0] bootstrap.cc:48 NCCL WARN Bootstrap : no socket interface found"
  - "n0:7:9 [0] misc/socket.cc:9 NCCL WARN socketPollConnect: Connect to 192.0.2.4<5000> returned 113(No route to host)"
nccl-no-network: ["n0:7:9 [0] net.cc:9 NCCL WARN Error: network IB not found."]
rdma-memory-limit: ["n0:7:9 [0] misc/ibvwrap.cc:9 NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"]
rdma-cannot-connect: ["n0:7:9 [0] misc/ibvwrap.cc:9 (wrap) NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out"]
rdma-transfer-failed: ["n0:7:9 [0] net_ib.cc:9 NCCL WARN NET/IB: Got completion from peer 192.0.2.4<5000> with status=12"]
nvshmem-failed: ["/src/modules/transport/ibrc/ibrc.cpp:418: non-zero status: 110 ibv_modify_qp failed"]
two-ranks-on-one-gpu: ["torch.distributed.DistBackendError: NCCL error in: a.cpp:9, invalid usage\nLast error:\nDuplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000"]
nccl-versions-differ: ["n0:7:9 [0] init.cc:9 NCCL WARN Mismatched NCCL version detected : rank 1 version 22705 rank 0 version 22803"]
nvls-failed: ["n0:7:9 [0] transport/nvls.cc:158 NCCL WARN Cuda failure 1 'invalid argument'"]
nccl-host-memory: ["n0:7:9 [0] transport/shm.cc:590 NCCL WARN Cuda failure 217 'peer access is not supported between these two devices'"]
no-peer-access: ["Failed: Cuda error custom_all_reduce.cuh:364 'peer access is not supported between these two devices'"]
nccl-error: ["RuntimeError: NCCL error: unhandled cuda error (run with NCCL_DEBUG=INFO for details)"]
nccl-warning: ["n0:7:9 [0] graph/topo.cc:9 NCCL WARN Could not find real path of /sys/class/pci_bus"]
exception: ["ZeroDivisionError: division by zero"]
step-timed-out:
  - "TimeoutError: RPC call to execute_model timed out."
  - "[2026-01-02 10:00:00 PP1 TP0] Scheduler watchdog timeout (self.watchdog_timeout=300, self.soft=False)"
  - "[2025-06-26 10:00:00 DP4 TP4] Watchdog timeout (self.watchdog_timeout=300)"
  - "[01/02/2026-10:00:00] [TRT-LLM] [RANK 0] [E] Hang detected after 300 seconds."
start-up-timed-out: ["TimeoutError: Timed out waiting for engine core processes to start."]
cpu-wait-timed-out: ["RuntimeError: [unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to complete"]
watchdog-stuck: ["[rank6]:[F1019 01:14:03.1 ProcessGroupNCCL.cpp:1224] ProcessGroupNCCL's watchdog got stuck for 600 seconds"]
waiting-for-ray: ["INFO 03-02 10:00:00 [ray_utils.py:9] Waiting for creating a placement group of specs for 70 seconds."]
health-check-failed: ["[2026-01-02 10:00:00] Health check failed. Server couldn't get a response from detokenizer for last 20 seconds."]
vllm-two-gpu-lists: ["ValueError: Inconsistent GPU visibility env vars: HIP_VISIBLE_DEVICES='0' vs CUDA_VISIBLE_DEVICES='1'."]
hip-past-rocr: ["RuntimeError: HIP_VISIBLE_DEVICES contains more devices than ROCR_VISIBLE_DEVICES"]
gaudi-lazy-collectives: ["RuntimeError: collective nonSFG is not supported during hpu graph capturing"]
oneccl-no-provider: ["RuntimeError: oneCCL: atl_ofi_comm.cpp:232 init_transport: EXCEPTION: failed to initialize ATL"]
