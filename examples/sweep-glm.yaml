# rankcast sweep --config examples/sweep-glm.yaml
model: zai-org/GLM-5.2-FP8
compare: [8xH200-SXM=3.5, 8xB200=6]
max-model-len: 16384
input-len: 1000:3000
output-len: 200:600
