# The flags of SGLang's server. features.yaml explains the notation.
abbreviations: true
multipliers: [[k, 1000], [Ki, 1024], [M, 1000000], [Mi, 1048576]]
successors:
  disable-cuda-graph: --disable-decode-cuda-graph --disable-prefill-cuda-graph
  enable-dp-attention: --attn-dp-size N in place of --dp-size N --enable-dp-attention
  enable-flashinfer-allreduce-fusion: --flashinfer-allreduce-fusion-backend auto
  cuda-graph-max-bs: --cuda-graph-max-bs-decode
  cuda-graph-bs: --cuda-graph-bs-decode
  enable-ep-moe: --ep-size
  enable-deepep-moe: --moe-a2a-backend deepep
  max-micro-batch-size: --pp-max-micro-batch-size
checkpoint-methods: awq awq_marlin gptq gptq_marlin marlin moe_wna16
load-methods: [fp8 fp8 all]
conflicts:
  - {with: speculative-eagle-topk speculative-algorithm=EAGLE|EAGLE3|NEXTN, without: speculative-num-steps speculative-adaptive,
     since: 0.5.3}
  - {with: speculative-num-draft-tokens speculative-algorithm=EAGLE|EAGLE3|NEXTN, since: 0.5.3,
     without: speculative-num-steps speculative-adaptive}
  - {with: enable-lora, without: lora-paths max-lora-rank}
  - {with: enable-lora, without: lora-paths lora-target-modules}
  - {with: enable-hierarchical-cache disable-radix-cache}
  - {with: enable-eplb, without: expert-parallel-size>1 moe-a2a-backend enable-deepep-moe enable-ep-moe, since: 0.5.1}
  - {with: enable-two-batch-overlap, without: moe-a2a-backend enable-deepep-moe, below: 0.5.15}
  - {with: enable-two-batch-overlap, since: 0.5.15,
     without: moe-a2a-backend enable-dp-attention attention-data-parallel-size>1}
  - {with: moe-a2a-backend=pplx, without: attention-data-parallel-size>1 enable-dp-attention}
  - {with: disaggregation-mode=decode data-parallel-size>1, without: prefill-round-robin-balance, since: 0.5.2,
     below: 0.5.8}
  - {with: max-running-requests-cap pipeline-parallel-size>1}
  - {with: retraction-policy=priority, without: enable-priority-scheduling}
  - {with: export-metrics-to-file, without: export-metrics-to-file-dir}
  - {with: enable-ssl-refresh, without: ssl-certfile}
  - {with: checkpoint-prepare-on-startup, without: enable-memory-saver}
read:
  model-path|model=: model
  config=: config
  tensor-parallel-size|tp-size|tp=: tp
  pipeline-parallel-size|pp-size|pp=: pp
  data-parallel-size|dp-size|dp=: dp
  enable-dp-attention: {true: attention-groups-from-dp, else: ignored}
  attention-data-parallel-size|attn-dp-size=: attention-groups
  nnodes=: server-nodes
  context-length=: max-model-len
  max-running-requests=: max-num-seqs
  chunked-prefill-size=: {-1: enable-chunked-prefill false, else: max-num-batched-tokens}
  max-prefill-tokens=: prefill-tokens
  mem-fraction-static=: gpu-memory-utilization
  max-total-tokens=: max-kv-tokens
  page-size=: block-size
  stream-interval=: stream-interval
  scheduler-recv-interval=: scheduler-recv-interval
  mamba-radix-cache-strategy|mamba-scheduler-strategy=: consulted
  mamba-track-interval=: consulted
  disable-hybrid-swa-memory: disable-hybrid-kv-cache-manager
  revision=: revision
  json-model-override-args=: hf-overrides
  enable-lora: enable-lora
  lora-paths...: lora-adapters
  max-device-loras|max-loras-per-batch=: max-loras
  max-lora-rank=: max-lora-rank
  enable-eplb: enable-eplb
  enable-two-batch-overlap: enable-dbo
  enable-prefill-delayer: consulted
  prefill-delayer-max-delay-passes=: consulted
  ep-num-redundant-experts=: num-redundant-experts
  cuda-graph-max-bs-decode|cuda-graph-max-bs=: max-cudagraph-capture-size
  cuda-graph-bs-decode|cuda-graph-bs...: cudagraph-capture-sizes
  cuda-graph-max-bs-prefill|piecewise-cuda-graph-max-tokens=: max-prefill-cudagraph-capture-tokens
  disable-prefill-cuda-graph|disable-piecewise-cuda-graph: {true: max-prefill-cudagraph-capture-tokens 0, else: ignored}
  cuda-graph-backend-decode=: {disabled: enforce-eager true, else: warn kernels}
  cuda-graph-backend-prefill=: {disabled: max-prefill-cudagraph-capture-tokens 0, else: warn kernels}
  disable-cuda-graph-padding: {true: cudagraph-padding false, else: ignored}
  enable-p2p-check: consulted
  disable-radix-cache: {true: enable-prefix-caching false, false: enable-prefix-caching true}
  disable-cuda-graph|disable-decode-cuda-graph: enforce-eager
  disable-custom-all-reduce: disable-custom-all-reduce
  mamba-ssm-dtype=: {float16|bfloat16|float32: mamba-ssm-cache-dtype, else: warn kv-format}
  swa-full-tokens-ratio=: swa-full-tokens-ratio
  mamba-full-memory-ratio=: mamba-full-memory-ratio
  dtype=:
    auto: ignored
    half: dtype float16
    float: dtype float32
    float16|bfloat16|float32: dtype
    else: warn quantization
  kv-cache-dtype=:
    auto: ignored
    bf16|bfloat16: kv-cache-dtype bf16
    fp8|fp8_e4m3|fp8_e5m2: kv-cache-dtype fp8
    else: warn kv-format
  quantization=:
    fp8: quantization fp8
    awq|awq_marlin|gptq|gptq_marlin|marlin|moe_wna16: quantization int4
    modelopt_fp4: quantization nvfp4
    mxfp4: quantization mxfp4
    compressed-tensors|modelopt|modelopt_fp8|quark: ignored  # the checkpoint says which format
    else: warn quantization
  load-format=: {bitsandbytes|gguf: warn quantization, expert_pack: warn offloading, else: ignored}
  expert-parallel-size|ep-size|ep=: {1: ignored, else: expert-ranks}
  enable-ep-moe: {true: experts-on-all-ranks, else: ignored}
  enable-deepep-moe: {true: dispatcher deepep, else: ignored}
  moe-a2a-backend=: {none: ignored, else: dispatcher}
  deepep-mode=: dispatch-mode
  moe-dense-tp-size=: {1: ignored, else: warn expert-placement}
  moe-data-parallel-size|moe-dp-size=: {1: ignored, else: warn other-layout}
  speculative-algorithm|speculative-algo=:
    standalone: speculative-method draft-model
    eagle: eagle-or-mtp
    eagle3: speculative-method eagle
    nextn: speculative-method mtp
    ngram: speculative-method ngram
    else: warn speculation
  speculative-draft-model-path|speculative-draft-model|speculative-draft=: speculative-model
  speculative-num-steps=: num-speculative-tokens
  speculative-num-draft-tokens=: verified-tokens
  speculative-eagle-topk=: draft-branches
  speculative-ngram-max-bfs-breadth=: ngram-branches
  disable-overlap-schedule: {true: async-scheduling false, false: async-scheduling true}
  attention-context-parallel-size|attn-cp-size=: {1: ignored, else: warn context-parallel}
  decode-context-parallel-size|dcp-size=: decode-context-parallel-size
  disaggregation-mode=: {prefill: pool prefill, decode: pool decode, else: ignored}
  schedule-policy=: {fcfs: ignored, else: warn scheduling}
  load-balance-method=:
    auto|round_robin|follow_bootstrap_room: ignored
    total_requests|shortest_queue: routing least-loaded
    else: warn routing
  router-policy=: {cache_aware: routing cache-aware, round_robin: routing round-robin, else: warn routing}
  cpu-offload-gb=: cpu-offload-gb
  enable-hierarchical-cache|enable-hicache: consulted
  hicache-size=: consulted
  hicache-ratio=: consulted
  hicache-write-policy=: {write_through: ignored, else: warn prefix-cache-tiers}
  base-gpu-id=: {0: ignored, else: warn placement}
  gpu-id-step=: {1: ignored, else: warn placement}
not-modelled:
  expert-placement: eplb-* ep-* init-expert-location= enable-waterfill enable-deepep-waterfill
  batch-overlap: enable-single-batch-overlap tbo-*
  context-parallel: enable-prefill-cp cp-* dcp-* *prefill-context-parallel *prefill-cp-mode enable-kv-cache-sharding
  prefix-cache-tiers: >
    hicache-* enable-lmcache lmcache-* enable-flexkv flexkv-* radix-* enable-session-radix-cache
  routing: router-*
  draft-options: speculative-* enable-multi-layer-eagle
  disaggregation: enable-pdmux pdmux-* encoder-only language-only
  kv-transfer: disaggregation-* num-reserved-decode-tokens=
  lora: lora-target-modules... *lora*
  offloading: offload-* kt-* enable-paged-experts paged-experts-* enable-hisparse ple-offload-*
  quantization: torchao-config= modelopt-quant= quantize-and-serve
  kv-format: indexer-kv-cache-dtype= enable-int8-mamba-checkpoint
  kv-size: >
    hybrid-kvcache-ratio= max-mamba-cache-size= enable-unified-memory
  other-layout: >
    *dwdp-size shared-experts-tp-size= lm-head-vp-size= enable-layernorm-sp enable-tp-lm-head-all-to-all
    elastic-ep-* max-ep-size=
  requirements: >
    language-model-only enable-quant-communications grpc-mode grpc-port= cuda-graph-persistence= *monokernel*
    enable-nvidia-megakernel
  model-changes: is-embedding enable-double-sparsity ds-* dllm-*
  scheduling: >
    schedule-conservativeness= enable-mixed-chunk num-continuous-decode-steps=
    max-queued-requests= max-running-requests-cap= enable-priority-scheduling
    max-micro-batch-size|pp-max-micro-batch-size= pp-async-batch-depth= enable-dynamic-chunking
    retraction-policy= prefill-max-requests= prefill-delayer-*
    allow-auto-truncate prefill-decode-interval* min-free-slots-delay= *priority* shortest-prefill-aging-factor=
    disable-chunked-prefix-cache optimistic-prefill-*
  kernels: >
    attention-backend= prefill-attention-backend= decode-attention-backend= sampling-backend= moe-runner-backend=
    cuda-graph-* *piecewise-cuda-graph* enable-breakable-cuda-graph enable-torch-compile
    torch-compile-max-bs= enable-nccl-nvls enable-symm-mem enable-torch-symm-mem enable-mscclpp
    enable-deterministic-inference enable-fp32-lm-head model-impl|impl= *flashinfer* triton-attention-* *-gemm-backend
    deepep-* *-experts-fusion *allreduce-fusion* enable-fused-* enable-tf32-matmul enable-attn-tp-input-scattered
    dsa-*-backend nsa-* mamba-backend= linear-attn-* enable-flashmla enable-triton-kernel-moe enable-lean-attention
    enable-dp-attention-local-control-broadcast
ignored:
  - >  # the API server
    host= port= api-key= admin-api-key= served-model-name= ssl-* fastapi-root-path= ssl-certfile= enable-ssl-refresh
    skip-server-warmup warmups= tokenizer-worker-num= file-storage-path= enable-cache-report weight-version=
    sleep-on-idle stream-output watchdog-timeout= soft-watchdog-timeout= model-type= enable-http2 http2-* gc-*
    detokenizer-worker-num= incremental-streaming-output stream-response-default-include-usage enable-response-store
    uvicorn-* enable-streaming-session batch-notify-size= sidecar= sidecar-args= return-input-ids return-output-ids
  - >  # text in and out
    tokenizer-path= tokenizer-mode= skip-tokenizer-init chat-template= completion-template= reasoning-parser=
    tool-call-parser= tool-server= grammar-backend= constrained-json-* preferred-sampling-params= sampling-defaults=
    random-seed= enable-custom-logit-processor enable-multimodal mm-* limit-mm-data-per-request=
    default-chat-template-kwargs= trust-request-chat-template hf-chat-template-name= enable-strict-thinking...
    *tokenizer-batch-* enable-dynamic-batch-tokenizer tokenizer-backend= image-processor-backend= media-url-*
    disable-fast-image-processor disable-outlines-disk-cache allowed-* allow-local-media-files asr-*
    allow-private-media-hosts enable-return-hidden-states
  - >  # loading
    trust-remote-code download-dir= model-loader-extra-config= weight-loader-* quantization-param-path=
    delete-ckpt-after-loading enable-memory-saver device= enable-weights-cpu-backup custom-weight-loader...
    enable-draft-weights-cpu-backup remote-instance-* checkpoint-prepare-on-startup model-checksum... pre-warm-nccl
    enable-cudagraph-gc decrypted-*
  - >  # logs and metrics
    log-level= log-level-http= log-requests log-requests-level= show-time-cost enable-metrics
    enable-metrics-for-all-schedulers decode-log-interval= crash-dump-folder= enable-trace otlp-* kv-events-config=
    collect-tokens-histogram bucket-* *-buckets enable-request-time-stats-logging log-* *-metrics
    tokenizer-metrics-* extra-metric-labels= export-metrics-to-file export-metrics-to-file-dir= trace-modules=
    expert-distribution-* enable-nan-detection enable-layerwise-nvtx-marker enable-profile-cuda-graph
  - >  # how the workers find each other
    dist-init-addr|nccl-init-addr= node-rank= nccl-port= dist-timeout= mooncake-ib-device= numa-node... use-ray
    disaggregation-transfer-backend= disaggregation-bootstrap-port= disaggregation-ib-device=
    disaggregation-decode-tp= disaggregation-decode-dp= disaggregation-prefill-pp= prefill-round-robin-balance
  - enable-dp-lm-head  # the figures have an output matrix in each replica in any case
never-printed: >
  api-key admin-api-key ssl-* model-loader-extra-config kv-events-config tool-server otlp-* hicache-* router-*
  sidecar-args
tied-to-layout: node-rank dist-init-addr numa-node enable-dp-lm-head router-* router-policy
