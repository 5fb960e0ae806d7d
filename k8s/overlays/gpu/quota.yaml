# A study asks for one GPU for each network and shard at once. This counts every pod of the namespace.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: radloom-gpus
spec:
  hard:
    requests.nvidia.com/gpu: "4"
