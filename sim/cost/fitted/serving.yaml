version: 1
derived: {}
runtimes: {vllm-v0: {}, vllm-v1: {}, trtllm-compiled: {}, trtllm-pytorch: {}}
