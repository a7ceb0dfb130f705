# Each version states what changed. Host costs are estimates (docs/accuracy.md).
description: TensorRT-LLM (compiled engines before 1.0, then PyTorch)
versions:
  - since: 0
    admission: no-evict
    chunked-prefill: false
    prefill-first: false
    prefix-caching: false
    batch-limits: [{tokens: 8192, sequences: 256}]
    checks-limits-at-start: false
    memory-utilization: 1
    kv-free-fraction: 0.9
    overhead: 1.5GiB
    host-step-us: 300
    host-sequence-us: 8
    kernel-launch-us: 5
    graph-tokens: 0
    graphs-cover-prefill: false
  - since: 1.0
    prefix-caching: true
    batch-limits: [{tokens: 8192, sequences: 2048}]
    host-step-us: 200
    host-sequence-us: 2
    kernel-launch-us: 25
    graph-tokens: 2048
