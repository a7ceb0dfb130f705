# Written by `make curves`; do not edit. docs/accuracy.md explains it and credits the data.
version: 1
unseen-model:
  speed: {median: 0.081, p90: 0.268, rows: 476}
  ttft: {median: 0.132, p90: 0.360, rows: 94}
  layout-ratio: {median: 0.063, p90: 0.202, rows: 184}
unseen-gpu:
  speed: {median: 0.097, p90: 0.232, rows: 476}
  ttft: {median: 0.260, p90: 0.466, rows: 94}
  layout-ratio: {median: 0.046, p90: 0.119, rows: 184}
