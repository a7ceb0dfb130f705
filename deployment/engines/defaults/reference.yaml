# An engine's defaults. Each version states what changed, and the first has every key.
#
# - A list of tiers starts with the largest GPUs. A tier is for those `from-memory` up, `only` those whose names start
#   so, or all `except` those. The last is for any.
# - `limit-rules` may list:
#     always-chunks: chunked prefill cannot be turned off
#     chunks-long-contexts: it is on by default for a context above 32,768 tokens, in a plain model on NVIDIA
#     chunks-of-512: with it, the default budget is 512
#     groups-share-budget: under DP attention, the default budget is divided among the groups
#     budget-holds-context: without chunked prefill, the default budget is at least the context
#     budget-within-contexts: the default budget is at most the sequences times the context
#     sequences-within-budget: the default of sequences gives way to a smaller budget
#     few-sequences-with-drafts: with speculative decoding, the default is 48 sequences in all
#     async-cannot-be-forced: `synchronous-with` also overrides --async-scheduling
# - `low-latency` is the default budget under expert parallelism across replicas, with these all-to-all backends.
# - `graph-limits` are the largest batches with CUDA graphs. A `prefill` of `budget` covers any step.
# - `graph-rules` may list:
#     count-requests: the sizes of decode graphs are in requests, and not in tokens
#     follow-given-sequences: the largest decode graph is that of --max-num-seqs, if that is given
#     latent-prefill-2048, latent-prefill-8192: the largest graph with prompts, in a model with MLA
#     unpadded: a batch runs as a graph only if its very size was captured, as in TensorRT-LLM
# - `synchronous-with` and `no-prefill-graphs-with` list the traits of deployment/traits.hpp.
# - `refusals` lists checks of deployment/engine_refusals.cpp and deployment/launch/read/server_refusals.cpp.
#   Unlike other keys, it adds to those of earlier versions.
# - `kernels` adds to them too, and may list:
#     custom-all-reduce: vLLM's all-reduce for small messages within a node
#     fused-all-reduce, fused-all-reduce-in-moe: TensorRT-LLM's, or one as quick; in any model, or in those with experts
#     rack-all-reduce: that one also spans the nodes of an NVLink domain
#     nvlink-all-to-all: TensorRT-LLM's all-to-all in place of DeepEP's, within an NVLink domain
#     hopper-delta-scan, blackwell-delta-scan: FlashInfer's prefill for gated delta attention, on those GPUs
#     kv-between-steps: a prefill replica gives its KV only between two of its steps
description: rankcast's own engine; until it is calibrated it has no host time, and shows what the hardware allows
versions:
  - since: 0
    chunked-prefill: true
    prefix-caching: false
    batch-limits: [{tokens: 2048, sequences: 64}]  # more would add logits to hold, on a CPU that is already busy
    limit-rules: [budget-holds-context, sequences-within-budget]
    low-latency: {tokens: 0, backends: []}
    checks-limits-at-start: false
    refuses-prompts-past-budget: false
    refusals: []
    graph-limits: [{decode: 256}]  # on GPUs
    graph-rules: []
    graph-padding: 8
    no-prefill-graphs-with: []
    async-scheduling: false
    synchronous-with: []
    kernels: [custom-all-reduce, kv-between-steps]
    costs: {overhead-gib: 0.1}
