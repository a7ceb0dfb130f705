# Written by `make curves`; do not edit. docs/accuracy.md explains it and credits the data.
version: 1
common:
  elementwise: {start-up-us: 1.897, memory-efficiency: 0.7856}
  fabric-nccl: {start-up-us: 9.007, hop-us: 0.9473, large-message-us: 52.85, large-message-mib: 4.038, pair-efficiency: 0.6707, group-efficiency: 0.7371}
  fabric-custom-all-reduce: {start-up-us: 4.53, hop-us: 0.1208, large-message-us: 4.198, large-message-mib: 0.25, pair-efficiency: 0.8591, group-efficiency: 0.5106}
  pcie-nccl: {start-up-us: 2.828, hop-us: 1.669, large-message-us: 24.6, large-message-mib: 0.4877, pair-efficiency: 0.633, group-efficiency: 0.5991, host-bridge-gb-per-s: 24.66}
  host-memory-nccl: {start-up-us: 2.828, hop-us: 1.669, large-message-us: 134, large-message-mib: 0.25, pair-efficiency: 0.5012, group-efficiency: 0.5012, host-bridge-gb-per-s: 24.66}
gpus:
  A100-SXM-80GB:
    multiprocessors: {count: 108, gb-per-s: 18.88, tflops: 2.889}
    matmul-16-bit: {start-up-us: 5.792, compute-efficiency: 0.8391, memory-efficiency: 0.766, overlap: 1.835, unfilled-share: 0.02669}
    matmul-8-bit: {start-up-us: 5.792, compute-efficiency: 0.8391, memory-efficiency: 0.766, overlap: 1.835, unfilled-share: 0.02669, scaling-bytes-per-value: 5}
    decode-16-bit: {start-up-us: 18.54, block-us: 0.5336, memory-efficiency: 0.7692, exposed-arithmetic: 1.259, half-rate-blocks: 0.01207}
    decode-8-bit: {start-up-us: 18.54, block-us: 0.5336, memory-efficiency: 0.7692, exposed-arithmetic: 1.259, half-rate-blocks: 0.01207}
    prefill-16-bit: {start-up-us: 11.64, compute-efficiency: 0.5768, memory-efficiency: 0.3997}
    prefill-8-bit: {start-up-us: 11.64, compute-efficiency: 0.5768, memory-efficiency: 0.3997}
  B200:
    multiprocessors: {count: 148, gb-per-s: 52.03, tflops: 15.2}
    matmul-16-bit: {start-up-us: 3.457, compute-efficiency: 0.7257, memory-efficiency: 0.8465, overlap: 2.623, unfilled-share: 0.2748}
    matmul-8-bit: {start-up-us: 5.512, compute-efficiency: 0.7106, memory-efficiency: 0.8513, overlap: 1.499, unfilled-share: 0.873, scaling-bytes-per-value: 16}
    decode-16-bit: {start-up-us: 9.278, block-us: 0.3937, memory-efficiency: 0.9911, exposed-arithmetic: 1.67, half-rate-blocks: 0.01176}
    decode-8-bit: {start-up-us: 9.908, block-us: 0.5882, exposed-arithmetic: 1.253, half-rate-blocks: 0.02117}
    prefill-16-bit: {start-up-us: 12.53, compute-efficiency: 0.5606, memory-efficiency: 0.2644, overlap: 1.187}
    prefill-8-bit: {start-up-us: 13.07, compute-efficiency: 0.7092, memory-efficiency: 0.1844}
    fabric-nccl: {start-up-us: 7.21, hop-us: 1.387, large-message-us: 45.73, large-message-mib: 12.56, pair-efficiency: 0.6934, group-efficiency: 0.7674}
    fabric-custom-all-reduce: {start-up-us: 6.412, hop-us: 0.1022, large-message-us: 20.35, large-message-mib: 1.993, pair-efficiency: 0.3772, group-efficiency: 1}
  H100-SXM:
    multiprocessors: {count: 132, gb-per-s: 25.38, tflops: 7.492}
    matmul-16-bit: {start-up-us: 3.674, compute-efficiency: 0.8174, memory-efficiency: 0.8773, overlap: 3.471, unfilled-share: 0.13}
    matmul-8-bit: {start-up-us: 5.479, compute-efficiency: 0.808, memory-efficiency: 0.8908, overlap: 1.487, unfilled-share: 0.5165, scaling-bytes-per-value: 9.361}
    decode-16-bit: {start-up-us: 11.94, block-us: 1.761, memory-efficiency: 0.9427, exposed-arithmetic: 0.8418, half-rate-blocks: 0.005205}
    decode-8-bit: {start-up-us: 14.26, block-us: 3.47, memory-efficiency: 0.8967, exposed-arithmetic: 0.9393, half-rate-blocks: 0.01463}
    prefill-16-bit: {start-up-us: 13.01, compute-efficiency: 0.6619, memory-efficiency: 0.4038, overlap: 1.09}
    prefill-8-bit: {start-up-us: 16.15, compute-efficiency: 0.6688, memory-efficiency: 0.2721}
    fabric-nccl: {start-up-us: 4.891, hop-us: 0.8387, large-message-us: 36.42, large-message-mib: 6.061, pair-efficiency: 0.715, group-efficiency: 0.9329}
    fabric-custom-all-reduce: {start-up-us: 4.062, hop-us: 0.06679, large-message-us: 2.123, pair-efficiency: 0.699, group-efficiency: 0.5022}
  H200-SXM:
    multiprocessors: {count: 132, gb-per-s: 36.36, tflops: 7.492}
    matmul-16-bit: {start-up-us: 3.97, compute-efficiency: 0.807, memory-efficiency: 0.8411, overlap: 3.87, unfilled-share: 0.09403}
    matmul-8-bit: {start-up-us: 5.921, compute-efficiency: 0.8086, memory-efficiency: 0.8523, overlap: 1.487, unfilled-share: 0.5169, scaling-bytes-per-value: 12.92}
    decode-16-bit: {start-up-us: 12.12, block-us: 2.242, memory-efficiency: 0.9337, exposed-arithmetic: 0.757, half-rate-blocks: 0.009132}
    decode-8-bit: {start-up-us: 14.15, block-us: 3.664, memory-efficiency: 0.6988, exposed-arithmetic: 0.7062, half-rate-blocks: 0.01768}
    prefill-16-bit: {start-up-us: 12.97, compute-efficiency: 0.6521, memory-efficiency: 0.3064, overlap: 1.075}
    prefill-8-bit: {start-up-us: 15.98, compute-efficiency: 0.6546, memory-efficiency: 0.1978}
    fabric-nccl: {start-up-us: 4.603, hop-us: 0.9058, large-message-us: 31.32, large-message-mib: 5.257, pair-efficiency: 0.7158, group-efficiency: 0.9349}
    fabric-custom-all-reduce: {start-up-us: 4.205, hop-us: 0.05917, large-message-us: 1.697, pair-efficiency: 0.7056, group-efficiency: 0.4699}
  L40S:
    multiprocessors: {count: 142, gb-per-s: 6.085, tflops: 2.549}
    matmul-16-bit: {compute-efficiency: 0.6198, memory-efficiency: 0.7646, overlap: 3.291}
    matmul-8-bit: {start-up-us: 0.4267, compute-efficiency: 0.5413, memory-efficiency: 0.7089, overlap: 2.065, unfilled-share: 0.2338, scaling-bytes-per-value: 5}
    decode-16-bit: {start-up-us: 9.862, block-us: 0.5643, memory-efficiency: 0.8069, half-rate-blocks: 0.0004513}
    decode-8-bit: {start-up-us: 10.82, block-us: 0.2811, memory-efficiency: 0.8062}
    prefill-16-bit: {start-up-us: 6.158, compute-efficiency: 0.5184, overlap: 1.053}
    prefill-8-bit: {start-up-us: 12.34, compute-efficiency: 0.448, overlap: 1.005}
  RTX-PRO-6000:
    multiprocessors: {count: 188, gb-per-s: 8.495, tflops: 2.553}
    matmul-16-bit: {start-up-us: 1.641, compute-efficiency: 0.8405, memory-efficiency: 0.9283, overlap: 1.794, unfilled-share: 0.002505}
    matmul-8-bit: {start-up-us: 3.058, compute-efficiency: 0.8704, memory-efficiency: 0.9412, overlap: 1.995, unfilled-share: 0.3487, scaling-bytes-per-value: 5}
    decode-16-bit: {start-up-us: 12.25, memory-efficiency: 0.9606, half-rate-blocks: 0.005521}
    decode-8-bit: {start-up-us: 11.59, memory-efficiency: 0.9933, exposed-arithmetic: 0.8733}
    prefill-16-bit: {start-up-us: 7.59, compute-efficiency: 0.6212, memory-efficiency: 0.8259}
    prefill-8-bit: {start-up-us: 13.62, compute-efficiency: 0.5383}
