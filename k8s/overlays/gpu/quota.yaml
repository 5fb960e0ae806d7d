# This counts every pod of the namespace. One run uses at most kubeflow.gpu.quota GPUs, so change both together.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: radloom-gpus
spec:
  hard:
    requests.nvidia.com/gpu: "4"
