# The flags of `vllm serve`. features.yaml explains the notation.
abbreviations: true
multipliers: [[k, 1e3], [K, 1024], [m, 1e6], [M, 1048576], [g, 1e9], [G, 1073741824], [t, 1e12], [T, 1099511627776]]
unread-from: {VLLM_ALL2ALL_BACKEND: "0.16"}
successors:
  task: --runner or --convert
  rope-scaling: --hf-overrides
  speculative-model: --speculative-config
  num-speculative-tokens: --speculative-config
  num-redundant-experts: --eplb-config
  cuda-graph-sizes: --cudagraph-capture-sizes
  guided-decoding-backend: --structured-outputs-config
  worker-use-ray: --distributed-executor-backend ray
checkpoint-methods: >
  awq auto_awq awq_marlin gptq auto_gptq gptq_marlin marlin moe_wna16 compressed-tensors quark modelopt modelopt_fp4
  modelopt_int8 modelopt_mixed modelopt_mxfp8
load-methods:
  - fp8_per_tensor fp8 all
  - fp8 fp8 all
  - fp8_per_block fp8 all
  - fp8_per_channel fp8 all
  - mxfp8 mxfp8 all
  - mxfp4 mxfp4 all
  - nvfp4_per_token nvfp4 experts
  - nvfp4_weight_only nvfp4 dense
  - int8_per_channel_weight_only int8 experts
  - experts_int8 int8 experts
conflicts:
  - {with: enable-auto-tool-choice, without: tool-call-parser}
  - {with: enable-log-outputs, without: enable-log-requests, since: 0.11}
  - {with: data-parallel-size-local>data-parallel-size}
  - {with: data-parallel-rank, without: data-parallel-size>data-parallel-rank, since: 0.9.2}
  - {with: data-parallel-rank, without: data-parallel-size>1, since: 0.9.2}
  - {with: data-parallel-rank data-parallel-size-local>1, since: 0.10}
  - {with: data-parallel-external-lb, without: data-parallel-rank nnodes>1}
  - {with: data-parallel-hybrid-lb, without: data-parallel-size-local nnodes>1}
  - {with: data-parallel-hybrid-lb headless}
  - {with: data-parallel-multi-port-external-lb, without: data-parallel-size>1}
  - {with: node-rank nnodes>1, without: nnodes>node-rank}
  - {with: distributed-executor-backend=ray nnodes>1}
  - {with: data-parallel-backend=ray nnodes>1}
  - {with: enable-eplb, without: enable-expert-parallel, since: 0.10}
  - {with: enable-eplb, without: tensor-parallel-size>1 data-parallel-size>1 prefill-context-parallel-size>1, since: 0.10}
  - {with: enable-eplb enable-lora, since: 0.36}
  - {with: eplb-config.num-redundant-experts>0 eplb-config.num-redundant-experts, without: enable-eplb}
  - {with: enable-dbo, without: all2all-backend $VLLM_ALL2ALL_BACKEND dbo-schedule}
  - {with: enable-prefill-hold, without: data-parallel-size>1}
  - {with: enable-prefill-hold pipeline-parallel-size>1}
  - {with: enable-lora max-lora-rank, without: max-lora-rank=1|8|16|32|64|128|256|320|512, below: 0.11.1}
  - {with: max-cpu-loras max-loras>max-cpu-loras enable-lora}
  - {with: checkpoint-prepare-on-startup, without: enable-sleep-mode}
  - {with: ray-workers-use-nsight, without: distributed-executor-backend=ray data-parallel-backend=ray, since: 0.13}
  - {with: speculative-config.method=ngram|ngram_gpu, without: speculative-config.num-speculative-tokens}
read:
  model=: model
  config=: config
  tensor-parallel-size|tp=: tp
  pipeline-parallel-size|pp=: pp
  data-parallel-size|dp=: dp
  data-parallel-rank|dpn=: only-replica
  nnodes|n=: server-nodes
  max-model-len=: max-model-len
  max-num-seqs=: max-num-seqs
  max-num-batched-tokens=: max-num-batched-tokens
  gpu-memory-utilization|device-memory-utilization=: gpu-memory-utilization
  num-gpu-blocks-override=: num-gpu-blocks-override
  block-size=: block-size
  stream-interval=: stream-interval
  mamba-cache-mode=: consulted
  kv-cache-memory-bytes=: kv-cache-memory-bytes
  enable-extensible-kv-cache: enable-extensible-kv-cache
  disable-hybrid-kv-cache-manager: disable-hybrid-kv-cache-manager
  revision=: revision
  hf-overrides=: hf-overrides
  rope-scaling=: rope-scaling
  language-model-only: language-model-only
  enable-lora: enable-lora
  max-loras=: max-loras
  max-lora-rank=: max-lora-rank
  fully-sharded-loras: fully-sharded-loras
  enable-eplb: enable-eplb
  enable-dbo: enable-dbo
  dbo-decode-token-threshold=: consulted
  dbo-prefill-token-threshold=: consulted
  eplb-config.num-redundant-experts|num-redundant-experts=: num-redundant-experts
  max-cudagraph-capture-size|compilation-config.max-cudagraph-capture-size|cc.max-cudagraph-capture-size=:
    max-cudagraph-capture-size
  cudagraph-capture-sizes|compilation-config.cudagraph-capture-sizes|cc.cudagraph-capture-sizes...:
    cudagraph-capture-sizes
  cuda-graph-sizes...: graph-sizes-or-largest
  compilation-config.max-prefill-cudagraph-capture-tokens|cc.max-prefill-cudagraph-capture-tokens=:
    max-prefill-cudagraph-capture-tokens
  compilation-config.cudagraph-mode|cc.cudagraph-mode=:
    none: enforce-eager true
    full_decode_only: max-prefill-cudagraph-capture-tokens 0
    full_and_piecewise: ignored
    else: warn kernels
  optimization-level|O=: {0: enforce-eager true, 2|3: ignored, else: warn kernels}
  O0: enforce-eager
  performance-mode=: consulted
  distributed-executor-backend=: {mp|ray|uni: consulted, else: warn other-layout}
  worker-use-ray: consulted
  data-parallel-backend|dpb=: consulted
  data-parallel-size-local|dpl=: consulted
  $VLLM_RAY_DP_PACK_STRATEGY=: consulted
  enable-chunked-prefill: enable-chunked-prefill
  enable-prefix-caching: enable-prefix-caching
  enforce-eager: enforce-eager
  disable-custom-all-reduce: disable-custom-all-reduce
  dtype=:
    auto: ignored
    half: dtype float16
    float: dtype float32
    float16|bfloat16|float32: dtype
    else: warn quantization
  kv-cache-dtype=:
    auto: ignored
    bfloat16: kv-cache-dtype bf16
    float16: kv-cache-dtype fp16
    fp8|fp8_e4m3|fp8_e5m2|fp8_inc: kv-cache-dtype fp8
    else: warn kv-format
  quantization|q=:
    fp8|fp8_per_tensor|fp8_per_block|fp8_per_channel: quantization fp8
    awq|auto_awq|awq_marlin|gptq|auto_gptq|gptq_marlin|marlin|moe_wna16: quantization int4
    modelopt_fp4|nvfp4_per_token|nvfp4_weight_only: quantization nvfp4
    int8_per_channel_weight_only|experts_int8: quantization int8
    mxfp8: quantization mxfp8
    mxfp4|gpt_oss_mxfp4: quantization mxfp4
    none|compressed-tensors|quark|modelopt|modelopt_int8|modelopt_mxfp8: ignored  # the checkpoint says which format
    fbgemm_fp8: ignored
    else: warn quantization
  load-format=: {bitsandbytes|gguf: warn quantization, else: ignored}
  runner|task|convert=: {auto|generate|none: ignored, else: warn model-changes}
  cpu-offload-gb=: cpu-offload-gb
  kv-offloading-size=: consulted
  kv-offloading-backend=: {native|none: consulted, else: warn prefix-cache-tiers}
  decode-context-parallel-size|dcp=: decode-context-parallel-size
  prefill-context-parallel-size|pcp=: {1: ignored, else: warn context-parallel}
  mm-ipc-gpu-memory-gb=: {0: ignored, else: warn other-memory}
  mamba-cache-dtype=: {auto: ignored, else: warn kv-format}
  mamba-ssm-cache-dtype=: {auto: ignored, float16|bfloat16|float32: mamba-ssm-cache-dtype, else: warn kv-format}
  per-request-spec-decode-metrics=: {none: ignored, else: warn requirements}
  scheduling-policy=: {fcfs: ignored, else: warn scheduling}
  async-scheduling: async-scheduling
  scheduler-reserve-full-isl: {true: ignored, else: warn scheduling}
  enable-flashinfer-autotune: warn kernels
  enable-expert-parallel|ep: enable-expert-parallel
  all2all-backend=: &exchange
    allgather_reducescatter|naive: expert-exchange all-gather
    deepep_low_latency|pplx|alltoall_batched|nixl_ep|mooncake_ep|mori_low_latency: expert-exchange all-to-all
    flashinfer_all2allv|flashinfer_nvlink_one_sided|flashinfer_nvlink_two_sided: expert-exchange all-to-all
    deepep_high_throughput: eager-exchange all-to-all-by-node
    auto: ignored
    else: warn expert-exchange
  $VLLM_ALL2ALL_BACKEND=: *exchange
  expert-placement-strategy=: {linear: ignored, else: warn expert-placement}
  speculative-config.method|sc.method|spec-method=:
    draft_model: speculative-method draft-model
    eagle|eagle3: speculative-method eagle
    mtp|deepseek_mtp|glm4_moe_mtp|qwen3_next_mtp|mimo_mtp|ernie_mtp|longcat_flash_mtp: speculative-method mtp
    ngram|ngram_gpu: speculative-method ngram
    else: warn speculation
  speculative-config.model|sc.model|spec-model|speculative-model=: speculative-model
  speculative-config.num-speculative-tokens|sc.num-speculative-tokens|spec-tokens|num-speculative-tokens=:
    num-speculative-tokens
  kv-transfer-config.kv-connector=:
    nixlconnector|nixlpullconnector|nixlpushconnector|mooncakeconnector|mooncakepullconnector: pool-member true
    moriioconnector|p2pncclconnector|pyncclconnector: pool-member true
    else: warn prefix-cache-tiers
  kv-transfer-config.kv-role=: {kv_producer: pool prefill, kv_consumer: pool decode, else: ignored}
  kv-transfer-config.kv-buffer-device=: {cpu: warn kv-transfer, else: ignored}
not-modelled:
  expert-placement: eplb-config= eplb-*
  context-parallel: dcp-q-replicate
  prefix-cache-tiers: prefix-match-unit= prefix-cache-retention-interval=
  draft-options: speculative-config|sc= speculative-* spec-decoding-* typical-acceptance-* spec-draft-tp=
  disaggregation: ec-transfer-config= ec-manager-config= ec-events-config= mm-encoder-only
  lora: lora-modules... max-cpu-loras= *lora* *prompt-adapter*
  offloading: offload-* cpu-offload-params...
  quantization: quantization-config=
  kv-format: kv-cache-dtype-skip-layers...
  kv-size: mamba-block-size= swa-bounded-replay use-replayssm
  other-memory: encoder-cache-size= model-share-config= engram-config=
  other-layout: enable-elastic-ep enable-hc-sp enable-fault-tolerance enable-batch-sharded-sampling
  requirements: >
    ubatch-size= dbo-schedule= all2all-timeout-seconds= mamba-ssu-algorithm= enable-mamba-cache-stochastic-rounding
    kda-prefill-backend= enable-return-routed-experts return-sampling-mask aux-output-config= watermark-config=
    grpc-port=
  model-changes: >
    hf-config-path= disable-sliding-window model-class-overrides= pooler-config= override-pooler-config=
    diffusion-config|dc= kv-sharing-fast-prefill
  scheduling: >
    long-prefill-token-threshold= long-prefill-token-threshold-adaptive max-num-partial-prefills=
    max-long-partial-prefills= max-num-scheduled-tokens= max-num-active-seqs= max-num-queued-reqs=
    max-num-queued-tokens= scheduler-cls= scheduler-delay-factor= num-scheduler-steps= preemption-mode= watermark=
    async-scheduling-depth= pp-microbatch-min-tokens= prefill-schedule-interval= cache-aware-*
    dp-sync-interval= enable-prefill-hold prefill-hold-* max-num-inflight-kv-loads= max-async-kv-loads-per-step=
    enable-mamba-shared-prefix-checkpoint enable-mamba-fine-grained-prefix-cache disable-async-output-proc
    num-lookahead-slots= multi-step-stream-outputs
  kernels: >
    compilation-config|cc= O1 max-seq-len-to-capture= max-context-len-to-capture= attention-backend=
    attention-config|ac= moe-backend= linear-backend= kernel-config= ir-op-priority= monokernel model-impl=
    worker-cls= additional-config= dcp-* cp-kv-cache-interleave-size= mamba-* gdn-prefill-backend=
    kda-decode-backend= sparse-indexer-topk-backend= replayssm-buffer-len= disable-cascade-attn
    disable-nccl-for-dp-synchronization enable-bf16x3-router-gemm override-attention-dtype= logits-processors...
  placement: device-ids...
ignored:
  - >  # the API server
    host= port= uds= root-path= api-key... served-model-name... middleware= allow-credentials allowed-origins=
    allowed-methods= allowed-headers= ssl-keyfile= ssl-certfile= ssl-ca-certs= ssl-* enable-ssl-refresh
    enable-request-id-headers disable-fastapi-docs
    enable-offline-docs grpc api-server-count|asc= renderer-num-workers= shutdown-timeout=
    disable-frontend-multiprocessing sse-keep-alive-interval= enable-tokenizer-info-endpoint
    enable-prompt-tokens-details enable-force-include-usage enable-server-load-tracking h11-* fingerprint-* cohere-*
    anthropic-* endpoint-plugin-stop-timeout= enable-scale-out tokens-only max-tokenize-tokens= watchdog-config=
    fail-on-environ-validation engine-use-ray
  - >  # text in and out
    tokenizer= tokenizer-mode= tokenizer-revision= skip-tokenizer-init chat-template= chat-template-content-format=
    default-chat-template-kwargs= trust-request-chat-template response-role= return-tokens-as-token-ids
    enable-auto-tool-choice exclude-tools-when-tool-choice-none tool-call-parser= tool-parser-plugin= tool-server=
    enable-reasoning reasoning-parser= reasoning-parser-plugin= reasoning-config= structured-outputs-config=
    guided-decoding-backend= generation-config= override-generation-config= max-logprobs= logprobs-mode= seed=
    enable-prompt-embeds enable-prompt-token-ids guided-decoding-* tokenizer-pool-* tool-strict-level=
    reasoning-effort-map= masked-token-ids... use-fp64-gumbel logits-processor-pattern= io-processor-plugin=
    expand-tools-even-if-tool-choice-none enable-flash-late-interaction rope-theta=
  - >  # images, sound and video
    limit-mm-per-prompt= allowed-local-media-path= allowed-media-domains... media-io-kwargs=
    skip-mm-profiling mm-* disable-mm-preprocessor-cache disable-chunked-mm-input video-pruning-* enable-mm-embeds
    interleave-mm-strings trust-request-mm-kwargs enable-multimodal-encoder-data-parallel
  - >  # loading
    trust-remote-code code-revision= hf-token... download-dir= config-format= model-loader-extra-config=
    ignore-patterns... safetensors-* use-tqdm-on-load max-parallel-loading-workers= enable-sleep-mode
    prefix-caching-hash-algo= calculate-kv-scales swap-space= use-v2-block-manager device= O2 O3
    allow-deprecated-quantization pt-load-map-location= release-weight-page-cache shuffle-safetensors-files sleep-*
    enable-cumem-allocator enable-nccl-comm-suspend checkpoint-prepare-on-startup weight-transfer-config=
    worker-extension-cls= quantization-param-path=
  - >  # what changes the acceptance rate, which is given apart, or only how drafts and experts are loaded
    speculative-config.prompt-lookup-max|sc.prompt-lookup-max= speculative-config.revision|sc.revision=
    speculative-config.prompt-lookup-min|sc.prompt-lookup-min= ngram-prompt-lookup-* enable-ep-weight-filter
  - >  # logs and metrics
    log-level= logging-config= uvicorn-log-level= disable-uvicorn-access-log disable-access-log-for-endpoints=
    disable-log-stats enable-log-requests enable-log-outputs enable-log-deltas max-log-len= log-error-stack
    aggregate-engine-logging otlp-traces-endpoint= collect-detailed-traces... show-hidden-metrics-for-version=
    kv-events-config= profiler-config= *-metrics kv-cache-metrics-sample= custom-histogram-buckets= jit-monitor-*
    enable-layerwise-nvtx-tracing enable-logging-iteration-details enable-trace-replay log-config-file=
    ray-workers-use-nsight
  - >  # how the workers find each other
    master-addr= master-port= node-rank|r=
    headless distributed-timeout-seconds= data-parallel-address|dpa= data-parallel-rpc-port|dpp=
    data-parallel-start-rank|dpr= data-parallel-hybrid-lb|dph data-parallel-external-lb|dpe
    numa-bind numa-bind-nodes... numa-bind-cpus... kv-transfer-config= cpu-distributed-timeout-seconds=
    data-parallel-multi-port-external-lb|dpm data-parallel-supervisor-port= dp-supervisor-* enable-shm-tensor-arena
    data-parallel-coordinator-startup-timeout-seconds= headless-client-handshake-address= elastic-ep-max-dp-size=
    fault-tolerance-config=
never-printed: >
  api-key hf-token model-loader-extra-config kv-transfer-config ec-transfer-config kv-events-config additional-config
  otlp-traces-endpoint tool-server media-io-kwargs logging-config watermark-config weight-transfer-config
  model-share-config ec-manager-config ec-events-config aux-output-config
tied-to-layout: >
  node-rank headless master-addr master-port worker-use-ray data-parallel-backend data-parallel-address
  data-parallel-rpc-port data-parallel-start-rank data-parallel-size-local data-parallel-hybrid-lb
  data-parallel-external-lb device-ids numa-bind-nodes numa-bind-cpus data-parallel-rank
  data-parallel-multi-port-external-lb $VLLM_RAY_DP_PACK_STRATEGY
