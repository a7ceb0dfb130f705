# Two Arc cards with no container. oneCCL failed this way for reasons that nobody has published
# (intel/ipex-llm#11743), so it gets a warning. `container: true` is what worked.
model: meta-llama/Meta-Llama-3-8B
topology: 2xArc-A770
tp: 2
engine-version: 0.3.3
weight-dtype: int4
container: false
