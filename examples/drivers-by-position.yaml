# The launcher renumbered its workers but still picks stage drivers by their place in its list
# (vllm-project/vllm#6399). `driver-selection: by-rank` cures it.
model: meta-llama/Meta-Llama-3-8B
topology: 2xH100-SXM
nodes: 2
tp: 2
pp: 2
worker-ranks: [0, 1, 3, 2]
driver-selection: by-position
