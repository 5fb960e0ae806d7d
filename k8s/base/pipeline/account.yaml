apiVersion: v1
kind: ServiceAccount
metadata:
  name: radloom-pipeline
---
# Far less than Kubeflow's own pipeline-runner, which may also create pods and deployments.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: radloom-pipeline
rules:
  # Argo's executor reports each step's result.
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
  # Kubeflow's driver and launcher look up their own run, and where artifacts go. A step looks up its image.
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods, configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [mlpipeline-minio-artifact]
    verbs: [get]
  # With several users, Kubeflow's API checks these before it reads or fills the cache of steps.
  - apiGroups: [pipelines.kubeflow.org]
    resources: [runs]
    verbs: [get, list, createTask]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: radloom-pipeline
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: radloom-pipeline}
subjects:
  - {kind: ServiceAccount, name: radloom-pipeline}
