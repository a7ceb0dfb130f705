# Each version states what changed. Defaults are those of `vllm serve`; host costs are estimates (docs/accuracy.md).
description: vLLM (V0 before 0.8, then V1)
versions:
  - since: 0
    admission: preempt
    chunked-prefill: false
    prefill-first: true
    prefix-caching: false
    batch-limits: [{tokens: 2048, sequences: 256}]
    checks-limits-at-start: true
    memory-utilization: 0.9
    kv-free-fraction: 1
    overhead: 0.8GiB
    host-step-us: 1500
    host-sequence-us: 60
    kernel-launch-us: 25
    graph-tokens: 256
    graphs-cover-prefill: false
  - since: 0.8
    chunked-prefill: true
    prefill-first: false
    prefix-caching: true
    batch-limits:
      - {from-memory: 70GiB, except: A100, tokens: 8192, sequences: 1024}
      - {tokens: 2048, sequences: 256}
    host-step-us: 1200
    host-sequence-us: 12
    graph-tokens: 512
    graphs-cover-prefill: true
  - since: 0.14  # asynchronous scheduling hides most of the host's work
    host-step-us: 200
    host-sequence-us: 2
  - since: 0.20
    memory-utilization: 0.92
  - since: 0.28
    batch-limits:
      - {from-memory: 160GiB, tokens: 16384, sequences: 1024}
      - {from-memory: 70GiB, except: A100, tokens: 8192, sequences: 1024}
      - {tokens: 2048, sequences: 256}
