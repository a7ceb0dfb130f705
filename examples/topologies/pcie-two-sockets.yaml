# Eight PCIe cards, in pairs under switches, on two sockets.
version: 1
network: roce
nodes:
  - gpus: 8xL40S
    pcie-switches: [[0, 1], [2, 3], [4, 5], [6, 7]]
    sockets:
      - {gpus: [0, 1, 2, 3], gb-per-s: 20}
      - {gpus: [4, 5, 6, 7], gb-per-s: 20}
    nics: [{gbps: 100, beside-gpu: 0}, {gbps: 100, beside-gpu: 4}]
