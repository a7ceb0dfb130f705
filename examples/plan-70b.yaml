# rankcast plan --config examples/plan-70b.yaml
model: meta-llama/Llama-3.1-70B-Instruct
topology: 8xH100-SXM
max-model-len: 8192
input-len: 500:1500
output-len: 100:300
ttft-slo-ms: 2000
tpot-slo-ms: 60
gpu-hour-cost: 3
