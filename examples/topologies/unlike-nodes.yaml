# Two servers on NVSwitch, and one with a mix of smaller cards.
version: 1
network: ib
nodes:
  - gpus: 4xH100-SXM
    copies: 2
    fabric-switch: {gpus: [0, 1, 2, 3], gb-per-s: 450}
    nics: [{gbps: 400}]
  - gpus: 3xL4+1xA10G@16GiB
    nics: [{gbps: 100}]
