version: 1
name: Gaudi2
vendor: intel
memory: 94.6GiB
memory-gb-per-s: 2450
dense-tflops: {bf16: 432, fp8: 865}
pcie-gb-per-s: 31.5
peer-access: true
fabric: {name: Gaudi Ethernet, wiring: mesh, links: 21, link-gb-per-s: 12.5, gpus: 8}
nic: {gbps: 300, network: roce, gpus: 1}
curves: mean
