# Written by `make curves`; do not edit. docs/accuracy.md explains it and credits the data.
version: 1
unseen-model:
  speed: {median: 0.085, p90: 0.285, rows: 476}
  ttft: {median: 0.135, p90: 0.403, rows: 94}
  layout-ratio: {median: 0.064, p90: 0.210, rows: 184}
unseen-gpu:
  speed: {median: 0.095, p90: 0.231, rows: 476}
  ttft: {median: 0.266, p90: 0.493, rows: 94}
  layout-ratio: {median: 0.051, p90: 0.125, rows: 184}
