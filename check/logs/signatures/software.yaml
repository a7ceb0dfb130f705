# The GPU, its driver and the installed packages.
signatures:
  - id: no-gpu
    role: cause
    lines:
      - 'Failed to infer device type'
      - 'No CUDA GPUs are available'
      - 'No HIP GPUs are available'
      - 'Found no NVIDIA driver'
      - 'Error: libcuda\.so\.1: cannot open shared object file'
    message: The server sees no GPU
    fix: run nvidia-smi where the server runs; give a container --gpus all, and check CUDA_VISIBLE_DEVICES
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html#failed-to-infer-device-type

  - id: driver-too-old
    role: cause
    lines:
      - 'NVIDIA driver on your system is too old'
      - 'PTX was compiled with an unsupported toolchain'
      - 'driver version is insufficient for CUDA runtime version'
    message: The NVIDIA driver is older than the CUDA that the engine was built with
    fix: upgrade the driver, install a build for an older CUDA, or use CUDA's compatibility libraries
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html

  - id: no-kernel-for-gpu
    role: cause
    lines: 'no kernel image is available for execution'
    message: The engine, PyTorch or a kernel library was not built for this GPU's architecture
    fix: install a build that has this GPU's compute capability, or build it with TORCH_CUDA_ARCH_LIST set
    source: &cuda-errors https://docs.nvidia.com/cuda/cuda-runtime-api/group__CUDART__TYPES.html

  - id: ptxas-too-old
    role: cause
    lines: 'is not defined for option .gpu-name'
    message: Triton's ptxas does not know this GPU
    fix: set TRITON_PTXAS_PATH to the ptxas of a newer CUDA toolkit
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html

  - id: fabric-manager
    role: cause
    lines: 'system not yet initialized'
    message: CUDA says that the system is not ready, as it does when the NVSwitch Fabric Manager is not running
    fix: start nvidia-fabricmanager, in the same version as the driver
    source: *cuda-errors

  - id: binaries-differ
    role: cause
    lines: 'Error: .{0,400}undefined symbol: '
    message: A compiled extension was built for another version of PyTorch, CUDA or NCCL than the installed one
    fix: reinstall the engine in a fresh environment, and let it choose its own PyTorch and kernel libraries
    source: &inspected https://docs.vllm.ai/en/latest/usage/troubleshooting.html#model-failed-to-be-inspected

  - id: transformers-differs
    role: cause
    lines:
      - 'has no attribute .?all_special_tokens_extended'
      - 'Error: module .transformers[\w.]{0,100}. has no attribute'
      - 'Error: cannot import name .{1,100} from .transformers'
      - 'Error: Failed to import transformers\.'
    message: The installed version of transformers, or of a package that it imports, does not suit the engine
    fix: install the version that this release of the engine asks for, best in a fresh environment
    source:
      - https://github.com/runpod-workers/worker-vllm/pull/258
      - https://github.com/vllm-project/vllm/issues/4912

  - id: user-has-no-name
    role: cause
    lines: 'getpwuid\(\): uid not found'
    message: The container runs under an id that has no user name, as on OpenShift, and PyTorch asks for that name
    fix: set USER to any value, and HOME to a writable folder
    source: https://github.com/vllm-project/vllm/issues/44548

  - id: permission-denied
    role: cause
    lines: ['Errno 13\] Permission denied', 'Errno 30\] Read-only file system', 'vllm: Permission denied']
    message: The server's user may not use a file or a folder that it needs
    fix: let that user read it; if it is a cache, make it writable, or set HOME to a writable folder
    source: [https://github.com/vllm-project/vllm/issues/10185, https://github.com/vllm-project/vllm/issues/15461]

  - id: no-nvcc
    role: cause
    lines: 'Could not find nvcc'
    message: FlashInfer compiles kernels at start-up, and finds no CUDA toolkit
    fix: install the CUDA toolkit, or flashinfer-cubin and flashinfer-jit-cache in the version of flashinfer-python
    source: https://github.com/NVIDIA-NeMo/Gym/pull/1405

  - id: library-missing
    role: cause
    lines: 'Error: [\w./+-]{1,200}: cannot open shared object'
    message: A shared library is missing, as when the engine was built for another CUDA than the installed one
    fix: install the library in the line, or the engine's build for your CUDA
    source: *inspected

  - id: cuda-before-fork
    role: cause
    lines: 'Cannot re-initialize CUDA in forked subprocess'
    message: CUDA was used before the workers were forked
    fix: set VLLM_WORKER_MULTIPROC_METHOD=spawn, or start the engine before anything touches CUDA
    source: &multiprocessing https://docs.vllm.ai/en/latest/usage/troubleshooting.html#python-multiprocessing

  - id: main-not-guarded
    role: cause
    lines: 'An attempt has been made to start a new process before'
    message: Each spawned worker runs the script again, and so starts another engine
    fix: put the code that creates the engine under `if __name__ == "__main__":`
    source: *multiprocessing

  - id: no-compiler
    role: cause
    lines: ['Failed to find C compiler', 'Python\.h: No such file']
    message: Triton compiles a launcher at start-up, and the C compiler or Python's headers are missing
    fix: install gcc and Python's development package
    source: https://github.com/triton-lang/triton/blob/main/python/triton/runtime/build.py

  - id: illegal-memory-access
    role: cause
    own: true
    lines:
      - 'illegal (?:memory access|instruction) was encountered'
      - 'device-side assert triggered'
      - 'CUDA error: (?:unspecified launch failure|misaligned address)'
      - 'Memory access fault by GPU'
    message: A kernel faulted on the GPU. The traceback shows where that was noticed, which is often later
    fix:
      any: >
        turn CUDA graphs off and set CUDA_LAUNCH_BLOCKING=1 to find the kernel, and try a newer release; if it is
        always the same GPU, look for Xid errors in dmesg
      vllm: >
        add --enforce-eager and set CUDA_LAUNCH_BLOCKING=1 to find the kernel, and try a newer release; if it is
        always the same GPU, look for Xid errors in dmesg
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html#error-near-selfgraphreplay

  - id: gpu-hardware-error
    role: cause
    own: true
    lines: ['uncorrectable (?:ECC|NVLink) error', 'GPU has fallen off the bus']
    message: A GPU reported a fault in its hardware
    fix: take the node out of service, and check the Xid errors in dmesg and `nvidia-smi -q`
    source: *cuda-errors

  - id: graph-capture-failed
    role: symptom
    lines: ['Capture (?:cuda|prefill CUDA) graph failed', 'operation not permitted when stream is capturing',
            'operation failed due to a previous error during capture']
    message: Capturing a CUDA graph failed
    fix:
      any: turn CUDA graphs off
      vllm: add --enforce-eager
      sglang: >
        lower --mem-fraction-static or the largest batch of CUDA graphs, or add --disable-cuda-graph
        (--cuda-graph-backend-decode=disabled in SGLang 1.0)
    source: >-
      https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/model_executor/runner/decode_cuda_graph_runner.py

  - id: executor-failed
    role: symptom
    own: true
    lines: 'Failed to initialize executor on rank (?<rank>\d{1,6}): \S'
    message: A worker of TensorRT-LLM failed to start, for a reason that rankcast has no signature for
    fix: start from the reason in this line, and the traceback after it
    source: https://github.com/NVIDIA/TensorRT-LLM/blob/main/tensorrt_llm/executor/worker.py

  - id: tensorrt-error
    role: warning
    lines: ['Error Code \d{1,2}: ', 'ERROR\] Assertion failed']
    message: TensorRT or TensorRT-LLM logged an error that rankcast has no signature for
    fix: if the server failed after this line, start from it
    source: https://github.com/NVIDIA/TensorRT-LLM/issues/1038

  - id: segmentation-fault
    role: symptom
    own: true
    lines:
      - 'Fatal Python error: Segmentation fault'
      - 'Segmentation fault {1,30}\(core dumped\)'
      - 'Caught signal 11 '
      - 'SIGSEGV received'
      - 'exit ?code:? -11\b'
      - 'signal SIGSEGV'
      - 'exited on signal 11 '
    message: A process crashed in native code
    fix: set PYTHONFAULTHANDLER=1 to see in which library, and reinstall the engine in a fresh environment
    source: https://docs.python.org/3/library/faulthandler.html

  - hazard: hipblaslt-open-files
    role: cause
    lines: 'Could not load .{0,200}TensileLibrary'
    message: hipBLASLt could not load its kernels, because of the limit of open files or because it has none for this GPU
    source: https://github.com/ROCm/Tensile/pull/1575

  - hazard: vllm-two-gpu-lists
    role: cause
    lines: 'Inconsistent GPU visibility env vars'
    message: HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES differ
    source: https://github.com/vllm-project/vllm/blob/main/vllm/platforms/rocm.py

  - hazard: hip-past-rocr
    role: cause
    lines: 'HIP_VISIBLE_DEVICES contains more devices than ROCR_VISIBLE_DEVICES'
    message: HIP_VISIBLE_DEVICES lists more GPUs than ROCR_VISIBLE_DEVICES
    source: https://github.com/pytorch/pytorch/blob/main/torch/cuda/__init__.py

  - hazard: gaudi-lazy-collectives
    role: cause
    lines: 'collective nonSFG is not supported during hpu graph capturing'
    message: Only lazy collectives can be captured in an HPU graph
    source: https://github.com/HabanaAI/vllm-fork/issues/495

  - hazard: oneccl-no-provider
    role: cause
    lines: 'failed to initialize ATL'
    message: oneCCL found no libfabric provider for its transport
    source: https://github.com/intel/ipex-llm/issues/11877
