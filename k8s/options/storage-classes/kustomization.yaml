# Write your cluster's classes here before the first `kubectl apply`. A claim's class cannot be changed later.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # MLflow's database and its store of files.
  - target: {kind: StatefulSet}
    patch: |
      - {op: add, path: /spec/volumeClaimTemplates/0/spec/storageClassName, value: encrypted-disk}
  # The cohort. Its class must offer ReadWriteMany.
  - target: {kind: PersistentVolumeClaim, name: radloom-cohort}
    patch: |
      - {op: add, path: /spec/storageClassName, value: encrypted-share}
