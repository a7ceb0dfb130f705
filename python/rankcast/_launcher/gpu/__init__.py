"""Stand-ins for what a script asks of a GPU beside its tensors: CUDA's state, graphs, kernels and NCCL itself."""
