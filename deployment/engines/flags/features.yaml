# Engine features that rankcast does not model. A launch line that uses one gets the warning `NAME-not-modelled`, which
# says what the figures assume `instead`. One that changes memory, the layout or whether the server starts has
# `turns-verdict`, and makes the verdict `unknown`. Once a feature is modelled, move its flags to `read`.
#
# The engines' tables, in this folder, say what a flag means in any release. ../parsers says which releases have it.
# A flag that a release has and its table lacks makes the verdict `unknown`. In the tables:
# - A flag's spellings are separated by |, with dashes for underscores.
# - It ends in = if it takes one value, and in ... if it takes several.
# - A * matches a family of flags, with any number of values.
# - A name that starts with $ is an environment variable. One with a dot is a key in a flag's JSON or an options file.
# - Under `read`, its effect is `SETTING`, `SETTING VALUE`, `warn FEATURE`, `ignored`, or `consulted` if code asks for
#   it with `line_value`. It can also be a map from the flag's values, and `else`, to those effects.
# - A server does not start if one of `conflicts` has all of its `with` and none of its `without`, `since` one release
#   and `below` another. A term is `FLAG`, `FLAG=A|B`, or `FLAG>OTHER` with a number or a flag.
#   A count that is not given is 1.
# - `successors` advises on removed flags, and `unread-from` has the release from which a variable is ignored.
# - `checkpoint-methods` are the values of --quantization that need a checkpoint which is quantised already.
#   `load-methods` are those that convert 16-bit weights, each with its --weight-dtype and --quantized-layers. `plan`
#   prints the first that fits.
# - `plan` repeats the flags that it does not write itself, with their values. Under `never-printed`, list each one that
#   can hold a credential, by its first spelling. Under `tied-to-layout`, list those that another layout cannot keep.
expert-parallel:
  instead: rankcast assumes that each expert is sharded across all the ranks, as without expert parallelism
  fix: use expert parallelism across all the ranks of one server, or benchmark the real server
expert-placement:
  instead: >
    rankcast assumes that experts lie in order, or evenly by load with --enable-eplb, and that other weights are split
    by the replica's TP
  fix: give --enable-eplb if the placement follows measured loads, and benchmark the real server
expert-exchange:
  instead: rankcast assumes that DP replicas all-gather their tokens, unless --expert-exchange says otherwise
  fix: choose the closest kind with --expert-exchange
batch-overlap:
  instead: rankcast overlaps compute with communication only as --enable-dbo does
  fix: &measure benchmark the real server, or compare layouts without this feature
attention-replicas:
  turns-verdict: true
  instead: >
    in a dense model, rankcast treats DP attention groups as independent replicas, so each holds all the weights and
    none waits for another
  fix: *measure
context-parallel:
  turns-verdict: true
  instead: rankcast counts no ranks that share out a prompt, and splits KV cache only by heads and decode context
  fix: *measure
prefix-cache-tiers:
  instead: >
    rankcast caches prefixes only in GPU memory and in the engine's own host tier, which it writes through, and evicts
    the least recently used
  fix: expect more cache hits than predicted if the shared prefixes outgrow the KV cache
routing:
  instead: rankcast routes requests to replicas as --routing says
  fix: choose the closest rule with --routing
speculation:
  turns-verdict: true
  instead: rankcast assumes no speculative decoding, and sets no memory aside for a drafter
  fix: choose the closest method with --speculative-method, and give its --acceptance-rate
draft-options:
  instead: >
    rankcast assumes one chain of draft tokens of a fixed length, made on the main model's GPUs and accepted at one rate
  fix: give the real server's --acceptance-rate
disaggregation:
  turns-verdict: true
  instead: rankcast assumes that a replica does prefill, decode or both, on all of its GPUs
  fix: *measure
kv-transfer:
  instead: rankcast assumes that KV cache moves directly from the prefill GPUs to the decode GPUs
  fix: *measure
lora:
  instead: rankcast sets memory aside for adapters, and counts only the time of the base model
  fix: *measure
offloading:
  turns-verdict: true
  instead: rankcast assumes that all weights stay on the GPUs, but for those of --cpu-offload-gb
  fix: *measure
quantization:
  turns-verdict: true
  instead: rankcast takes the weight format from the model's config
  fix: choose the closest format with --weight-dtype
kv-format:
  turns-verdict: true
  instead: rankcast assumes a 16-bit KV cache in every layer
  fix: choose the closest format with --kv-cache-dtype
kv-size:
  turns-verdict: true
  instead: rankcast gives the KV cache the memory that is left
  fix: give its size with --kv-cache-memory-bytes or --max-kv-tokens
other-memory:
  turns-verdict: true
  instead: rankcast sets aside only the memory that the engine takes by default
  fix: give the KV cache of a real start with --kv-cache-memory-bytes
other-layout:
  turns-verdict: true
  instead: rankcast splits the model only by TP, PP, DP and experts, over a fixed set of ranks
  fix: *measure
requirements:
  turns-verdict: true
  instead: the engine takes it only for some models, GPUs or layouts, and rankcast does not know which
  fix: try the real server, or leave it out of the line that you give rankcast
model-changes:
  turns-verdict: true
  instead: rankcast assumes that the model generates text, and has the shape in its config.json
  fix: if its shape differs, give the changes with --hf-overrides
scheduling:
  instead: rankcast schedules requests with the defaults of this engine version
  fix: &calibrate fit a profile to the real server's results with `rankcast calibrate`
kernels:
  instead: rankcast assumes the engine's default kernels, CUDA graphs and collectives
  fix: *calibrate
placement:
  instead: rankcast places ranks on the GPUs in order, and fills each node before the next
  fix: name the GPUs of a node with --env CUDA_VISIBLE_DEVICES=0,1
container:
  instead: >
    rankcast keeps what the rest of the launch line says, and otherwise assumes every GPU, no other variable and the
    newest release
  fix: give what differs with --env and --engine-version
release:
  instead: rankcast assumes the newest release, unless --engine-version names another
  fix: give --engine-version
gpu-slice:
  turns-verdict: true
  instead: rankcast assumes a whole GPU, which has more memory and speed
  fix: ask for whole GPUs in the line that you give rankcast, and give --gpu a sheet with the figures of the slice
ray-cluster:
  turns-verdict: true
  instead: rankcast assumes that enough of them join the Ray cluster, each with as many GPUs as this one
  fix: check that they do, or give this one a GPU for each rank
config-precedence:
  instead: >
    rankcast lets the flag override this key of the config file, but in releases before June 2026 the file wins
  fix: set the value in only one place
