# Written by `make curves`; do not edit. docs/accuracy.md explains it and credits the data.
version: 1
unseen-model:
  speed: {median: 0.081, p90: 0.268, rows: 476}
  ttft: {median: 0.132, p90: 0.404, rows: 94}
  layout-ratio: {median: 0.066, p90: 0.202, rows: 184}
unseen-gpu:
  speed: {median: 0.098, p90: 0.233, rows: 476}
  ttft: {median: 0.260, p90: 0.496, rows: 94}
  layout-ratio: {median: 0.045, p90: 0.122, rows: 184}
