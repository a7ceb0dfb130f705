# Between the ranks: PyTorch's store, Gloo and NCCL.
signatures:
  - id: port-in-use
    role: cause
    lines: ['Address already in use', 'address already in use', 'EADDRINUSE']
    message: A port that the server needs is taken
    fix: stop what is left of an earlier server, which `ss -ltnp` shows, or choose another port
    source: &socket https://github.com/pytorch/pytorch/blob/main/torch/csrc/distributed/c10d/socket.cpp

  - hazard: gloo-hostname
    role: cause
    lines: ['Gloo connectFullMesh failed', 'Unable to find address for']
    message: Gloo could not connect the ranks, as when it picks loopback or an interface that other nodes cannot reach
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html#incorrect-network-setup

  - id: ranks-did-not-join
    role: symptom
    lines:
      - 'waiting for clients\. \d{1,6}/\d{1,6} clients joined'
      - 'The client socket has (?:timed out after|failed to connect to any network address)'
      - 'Did not receive response from front-end process within'
    message: Some ranks never reached the head node, because they were not started, died or cannot connect to it
    fix: >
      read the other nodes' logs; give every node the same head address, port and number of nodes, and open that port;
      vLLM takes its own address from VLLM_HOST_IP
    source: *socket

  - id: node-addresses-differ
    role: cause
    lines: 'Every node should have a unique IP address'
    message: vLLM and Ray see different addresses for a node
    fix: set VLLM_HOST_IP on each node to the address that Ray has for it
    source: https://github.com/vllm-project/vllm/blob/v0.11.0/vllm/executor/ray_distributed_executor.py

  - id: nccl-wrong-interface
    role: cause
    lines:
      - 'NCCL WARN [\w/]{1,20} : no (?:socket )?interface found'
      - 'Bootstrap : no socket interface found'
      - 'socket\w{0,20}Connect: [Cc]onnect to \S{1,100} (?:failed|returned) .{0,4}(?:No route|Network is unr|Connection timed|Software caused)'
    message: NCCL has no network interface, or chose one over which the nodes cannot reach each other
    fix: on every node, set NCCL_SOCKET_IFNAME to the interface that joins them
    source: &networking >-
      https://github.com/NVIDIA/nccl/blob/master/docs/userguide/source/troubleshooting/networking_troubleshooting.rst

  - hazard: nccl-no-network
    role: cause
    lines: ['Failed to initialize any NET plugin', 'Error: network \w{1,40} not found']
    message: NCCL could not start the network transport that NCCL_NET names
    fix: unset NCCL_NET or NCCL_IB_DISABLE, or give the container the RDMA devices and their libraries
    source: https://github.com/NVIDIA/nccl/blob/master/src/init.cc

  - id: rdma-memory-limit
    role: cause
    lines: 'Call to ibv_(?:reg_mr\w{0,8}|create_qp|create_cq) failed'
    message: NCCL could not pin memory for RDMA
    fix: >
      lift the limit with `ulimit -l unlimited`, or a container's --ulimit memlock=-1 and IPC_LOCK; check that
      nvidia-peermem is loaded
    source: *networking

  - id: rdma-cannot-connect
    role: cause
    lines: 'Call to ibv_modify_qp failed'
    message: NCCL could not connect two RDMA NICs, as with a wrong GID index or NICs on separate networks
    fix: >
      set NCCL_IB_HCA to the NICs that join the nodes, and unset NCCL_IB_GID_INDEX from NCCL 2.21 on;
      NCCL_IB_DISABLE=1 shows whether RDMA is the cause
    source: *networking

  # A peer that has died causes the same, so an error of its own comes first.
  - id: rdma-transfer-failed
    role: symptom
    lines: ['Got completion (?:from peer \S{1,100} )?with (?:error|status)', 'async fatal event']
    message: An RDMA transfer failed, because the peer died or the network does not carry it
    fix: >
      read the peer's log; test the path with ib_write_bw, and check NCCL_IB_HCA and NCCL_IB_GID_INDEX;
      NCCL_IB_DISABLE=1 shows whether RDMA is the cause
    source: *networking

  - id: nvshmem-failed
    role: cause
    lines:
      - 'ibgda\.cpp:\d{1,5}: (?:NULL value|non-zero status)'
      - 'ibrc\.cpp:\d{1,5}: non-zero status'
      - 'nvshmem setup connections failed'
      - 'NVSHMEM API called before NVSHMEM initialization'
    message: NVSHMEM, which DeepEP uses, could not set up RDMA
    fix: >
      give the container the RDMA devices and the rights to use them, which --privileged tests; then run DeepEP's own
      tests on these nodes
    source: https://github.com/sgl-project/sglang/issues/12533

  - id: two-ranks-on-one-gpu
    role: cause
    lines: ['Duplicate GPU detected', 'Multiple Ranks are using the same GPU']
    message: Two ranks of one communicator use the same GPU
    fix: give each rank its own GPU, and check CUDA_VISIBLE_DEVICES against the number of ranks on the node
    source: &init https://github.com/NVIDIA/nccl/blob/master/src/init.cc

  - id: nccl-versions-differ
    role: cause
    lines: 'Mismatched NCCL version detected'
    message: The ranks have different versions of NCCL
    fix: use the same image or environment on every node
    source: *init

  - id: nvls-failed
    role: cause
    lines: ['Failed to bind NVLink SHARP', 'nvls\.cc:\d{1,5} (?:\(\w{1,60}\) )?NCCL WARN Cuda failure (?!2 )']
    message: NCCL could not set up NVLink SHARP, which points at the Fabric Manager or the NVSwitches
    fix: restart the Fabric Manager, or set NCCL_NVLS_ENABLE=0
    source: https://github.com/NVIDIA/nccl/blob/master/src/transport/nvls.cc

  - id: nccl-host-memory
    role: cause
    lines: 'transport/shm\.cc:\d{1,5} (?:\(\w{1,60}\) )?NCCL WARN Cuda failure (?!2 )(?:\d{1,3} .[\w ]{1,80})?'
    message: NCCL could not share host memory through the CUDA driver
    fix: set NCCL_CUMEM_HOST_ENABLE=0, or upgrade the driver
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting.html#known-issues

  - id: no-peer-access
    role: cause
    lines: 'peer access is not supported between these two devices'
    message: The engine's custom all-reduce or NCCL needs peer access, and these GPUs lack it
    fix:
      any: add --disable-custom-all-reduce, or set NCCL_P2P_DISABLE=1
      sglang: add --disable-custom-all-reduce or --enable-p2p-check, or set NCCL_P2P_DISABLE=1
      trtllm: turn off the custom all-reduce, as with `--use_custom_all_reduce disable` in old releases
    source: [https://github.com/sgl-project/sglang/issues/4814, https://github.com/NVIDIA/TensorRT-LLM/issues/1588]

  - id: nccl-error
    role: symptom
    lines:
      - 'NCCL error(?! in: .{0,300}remote process).{0,300}(?:unhandled (?:system|cuda) error|internal error|invalid usage)'
    message: NCCL failed, and prints its reason only with NCCL_DEBUG set
    fix: >
      run again with NCCL_DEBUG=INFO, and check that log; in a container, first check that /dev/shm is large enough and
      that it has IPC_LOCK; also check that the driver is new enough for the CUDA that NCCL was built with
    source:
      - https://docs.vllm.ai/en/latest/usage/troubleshooting.html
      - https://github.com/vllm-project/vllm/issues/7201

  - id: nccl-warning
    role: warning
    lines: 'NCCL WARN '
    message: NCCL warned of something that rankcast has no signature for
    fix: if the job failed or hung after this line, start from it
    source: https://github.com/NVIDIA/nccl/blob/master/docs/userguide/source/troubleshooting/logging.rst

  - id: kv-transfer-timed-out
    role: warning
    lines: 'timed out after [\d.]{1,12}s in KVPoll'
    message: A request waited in vain for the other half of a disaggregated pair
    fix: read the other server's log, and check the bootstrap port and the RDMA devices between the two
    source: https://github.com/sgl-project/sglang/blob/v1.0.1/python/sglang/srt/disaggregation/common/conn.py

  # These two have no lines of their own: first_collective.cpp tells them from the calls.
  - hazard: pcie-acs
    role: warning
    message: If all ranks hang there, and their GPUs talk peer-to-peer over PCIe, suspect ACS, the IOMMU or the driver
    source: https://github.com/NVIDIA/nccl/blob/master/docs/userguide/source/troubleshooting/gpu_troubleshooting.rst

  - id: first-collective-stuck
    role: warning
    message: No data has passed between the ranks, which points at the path that NCCL chose
    fix: >
      between nodes, check NCCL_SOCKET_IFNAME and the firewall, and try NCCL_IB_DISABLE=1; within one, try
      NCCL_SHM_DISABLE=1
    source: *networking
