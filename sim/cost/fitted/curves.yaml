version: 1
common: {}
gpus: {}
