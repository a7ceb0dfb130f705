version: 1
name: MI300X
vendor: amd
memory: 192GiB
memory-gb-per-s: 5300
dense-tflops: {bf16: 1307, fp8: 2615, int8: 2615}
multiprocessors: 304
watts: 750
pcie-gb-per-s: 63
peer-access: true
fabric: {name: xGMI, wiring: mesh, links: 7, link-gb-per-s: 64, gpus: 8}
nic: {gbps: 400, network: roce, gpus: 1}
curves: mean
