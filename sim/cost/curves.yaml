# Written by `make curves`; do not edit. docs/accuracy.md explains the parameters and credits the data.
# After each curve: the rows that it was fitted to, and its median and 90th-percentile error on them.
elementwise: {start-up-us: 1.898, memory-efficiency: 0.785}  # 4039 rows, 25.5%, 61.4%
pcie-nccl: {start-up-us: 3.294, hop-us: 1.500, large-message-us: 18.726, large-message-mib: 0.451, pair-efficiency: 0.621}  # 58 rows, 3.8%, 11.0%
gpus:
  A100-SXM-80GB:
    matmul-16-bit: {start-up-us: 6.526, compute-efficiency: 0.853, memory-efficiency: 0.772, overlap: 1.816}  # 3456 rows, 6.1%, 15.2%
    matmul-8-bit: {start-up-us: 7.277, compute-efficiency: 0.620, memory-efficiency: 0.863, overlap: 1.269}  # 4994 rows, 12.8%, 37.7%
    decode-attention: {start-up-us: 19.043, compute-efficiency: 0.678, memory-efficiency: 0.733, overlap: 1.000}  # 1716 rows, 7.6%, 28.7%
    prefill-attention: {start-up-us: 12.432, compute-efficiency: 0.556, memory-efficiency: 0.312, overlap: 1.251}  # 3315 rows, 9.6%, 34.2%
    fabric-nccl: {start-up-us: 9.010, hop-us: 0.947, large-message-us: 52.878, large-message-mib: 4.042, pair-efficiency: 0.671, switch-efficiency: 0.737}  # 63 rows, 4.0%, 10.3%
    fabric-custom-all-reduce: {start-up-us: 4.820, hop-us: 0.114, large-message-us: 0.000, large-message-mib: 28.631, pair-efficiency: 0.633, switch-efficiency: 0.406}  # 45 rows, 5.7%, 27.5%
  B200:
    matmul-16-bit: {start-up-us: 4.100, compute-efficiency: 0.716, memory-efficiency: 0.838, overlap: 2.641}  # 4994 rows, 6.1%, 18.9%
    matmul-8-bit: {start-up-us: 7.728, compute-efficiency: 0.471, memory-efficiency: 0.746, overlap: 1.477}  # 4994 rows, 18.6%, 52.1%
    decode-attention: {start-up-us: 9.974, compute-efficiency: 0.293, memory-efficiency: 0.919, overlap: 1.320}  # 3876 rows, 6.9%, 26.3%
    prefill-attention: {start-up-us: 11.799, compute-efficiency: 0.565, memory-efficiency: 0.180, overlap: 1.486}  # 6222 rows, 15.0%, 44.1%
    fabric-nccl: {start-up-us: 7.210, hop-us: 1.387, large-message-us: 45.761, large-message-mib: 12.564, pair-efficiency: 0.693, switch-efficiency: 0.767}  # 378 rows, 5.1%, 14.9%
    fabric-custom-all-reduce: {start-up-us: 6.412, hop-us: 0.102, large-message-us: 20.373, large-message-mib: 1.998, pair-efficiency: 0.378, switch-efficiency: 1.000}  # 90 rows, 4.4%, 26.0%
  H100-SXM:
    matmul-16-bit: {start-up-us: 3.763, compute-efficiency: 0.816, memory-efficiency: 0.871, overlap: 3.556}  # 4994 rows, 5.5%, 13.2%
    matmul-8-bit: {start-up-us: 7.277, compute-efficiency: 0.620, memory-efficiency: 0.863, overlap: 1.269}  # 4994 rows, 12.8%, 37.7%
    decode-attention: {start-up-us: 13.936, compute-efficiency: 0.533, memory-efficiency: 0.851, overlap: 1.000}  # 3876 rows, 9.3%, 29.9%
    prefill-attention: {start-up-us: 13.691, compute-efficiency: 0.665, memory-efficiency: 0.325, overlap: 1.043}  # 6222 rows, 11.3%, 32.8%
    fabric-nccl: {start-up-us: 4.891, hop-us: 0.839, large-message-us: 36.445, large-message-mib: 6.065, pair-efficiency: 0.715, switch-efficiency: 0.933}  # 189 rows, 4.2%, 8.5%
    fabric-custom-all-reduce: {start-up-us: 4.062, hop-us: 0.067, large-message-us: 2.125, large-message-mib: 0.250, pair-efficiency: 0.699, switch-efficiency: 0.502}  # 135 rows, 3.2%, 17.6%
  H200-SXM:
    matmul-16-bit: {start-up-us: 4.068, compute-efficiency: 0.804, memory-efficiency: 0.836, overlap: 3.694}  # 4994 rows, 5.9%, 13.2%
    matmul-8-bit: {start-up-us: 7.764, compute-efficiency: 0.717, memory-efficiency: 0.841, overlap: 1.000}  # 4994 rows, 15.7%, 44.9%
    decode-attention: {start-up-us: 14.007, compute-efficiency: 0.404, memory-efficiency: 0.745, overlap: 1.000}  # 3876 rows, 12.3%, 33.1%
    prefill-attention: {start-up-us: 13.566, compute-efficiency: 0.653, memory-efficiency: 0.236, overlap: 1.037}  # 6222 rows, 11.5%, 32.2%
    fabric-nccl: {start-up-us: 4.603, hop-us: 0.906, large-message-us: 31.335, large-message-mib: 5.258, pair-efficiency: 0.716, switch-efficiency: 0.935}  # 189 rows, 4.7%, 10.4%
    fabric-custom-all-reduce: {start-up-us: 4.205, hop-us: 0.059, large-message-us: 1.700, large-message-mib: 0.250, pair-efficiency: 0.705, switch-efficiency: 0.471}  # 180 rows, 2.9%, 17.8%
  L40S:
    matmul-16-bit: {start-up-us: 1.500, compute-efficiency: 0.629, memory-efficiency: 0.775, overlap: 3.074}  # 4952 rows, 7.0%, 17.7%
    matmul-8-bit: {start-up-us: 1.500, compute-efficiency: 0.502, memory-efficiency: 0.704, overlap: 1.718}  # 4809 rows, 8.8%, 29.3%
    decode-attention: {start-up-us: 10.458, compute-efficiency: 0.270, memory-efficiency: 0.803, overlap: 4.431}  # 2919 rows, 8.1%, 46.8%
    prefill-attention: {start-up-us: 10.065, compute-efficiency: 0.464, memory-efficiency: 0.822, overlap: 1.274}  # 5998 rows, 14.4%, 45.9%
    fabric-nccl: {start-up-us: 9.010, hop-us: 0.947, large-message-us: 52.878, large-message-mib: 4.042, pair-efficiency: 0.671, switch-efficiency: 0.737}  # 63 rows, 4.0%, 10.3%
    fabric-custom-all-reduce: {start-up-us: 4.820, hop-us: 0.114, large-message-us: 0.000, large-message-mib: 28.631, pair-efficiency: 0.633, switch-efficiency: 0.406}  # 45 rows, 5.7%, 27.5%
  RTX-PRO-6000:
    matmul-16-bit: {start-up-us: 2.680, compute-efficiency: 0.842, memory-efficiency: 0.936, overlap: 1.925}  # 4855 rows, 4.1%, 13.8%
    matmul-8-bit: {start-up-us: 4.369, compute-efficiency: 0.795, memory-efficiency: 0.924, overlap: 1.385}  # 4924 rows, 9.0%, 34.5%
    decode-attention: {start-up-us: 12.010, compute-efficiency: 0.212, memory-efficiency: 0.949, overlap: 4.364}  # 3006 rows, 8.6%, 35.5%
    prefill-attention: {start-up-us: 10.935, compute-efficiency: 0.585, memory-efficiency: 0.874, overlap: 1.000}  # 6172 rows, 11.8%, 41.2%
    fabric-nccl: {start-up-us: 9.010, hop-us: 0.947, large-message-us: 52.878, large-message-mib: 4.042, pair-efficiency: 0.671, switch-efficiency: 0.737}  # 63 rows, 4.0%, 10.3%
    fabric-custom-all-reduce: {start-up-us: 4.820, hop-us: 0.114, large-message-us: 0.000, large-message-mib: 28.631, pair-efficiency: 0.633, switch-efficiency: 0.406}  # 45 rows, 5.7%, 27.5%
