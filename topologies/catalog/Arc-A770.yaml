version: 1
name: Arc-A770
vendor: intel
memory: 15.9GiB
memory-gb-per-s: 560
dense-tflops: {bf16: 138, int8: 275}
pcie-gb-per-s: 31.5
peer-access: false
nic: {gbps: 10, network: tcp}
curves: mean
