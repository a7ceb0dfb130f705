# Host costs are estimates, and no measurement of SGLang stands behind them (docs/accuracy.md).
description: SGLang
versions:
  - since: 0
    admission: preempt
    chunked-prefill: true
    prefill-first: true
    prefix-caching: true
    batch-limits:
      - {from-memory: 160GiB, tokens: 16384, sequences: 2048}
      - {from-memory: 60GiB, tokens: 8192, sequences: 2048}
      - {from-memory: 35GiB, tokens: 4096, sequences: 2048}
      - {tokens: 2048, sequences: 2048}
    checks-limits-at-start: false
    memory-utilization: 0.9
    kv-free-fraction: 1
    overhead: 0.8GiB
    host-step-us: 200
    host-sequence-us: 2
    kernel-launch-us: 25
    graph-tokens: 256
    graphs-cover-prefill: false
