# A step listens for nothing. What it calls (Kubernetes, Kubeflow, git, the DVC remote) differs between clusters.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: radloom-pipeline
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: radloom-pipeline}
  policyTypes: [Ingress]
