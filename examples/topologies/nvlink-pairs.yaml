# A workstation whose cards are bridged in pairs. The last slot has only eight lanes.
version: 1
nodes:
  - gpus: 4xRTX-3090
    pcie-gb-per-s: [31.5, 31.5, 31.5, 15.75]
    peer-access: false
    direct-links:
      - {gpus: [0, 1], gb-per-s: 56}
      - {gpus: [2, 3], gb-per-s: 56}
