# The cohort stays on the NFS share that holds it. Kubeflow cannot ask for a read-only mount, so the volume does.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [volume.yaml]
patches:
  - target: {kind: PersistentVolumeClaim, name: radloom-cohort}
    patch: |
      - {op: add, path: /spec/accessModes, value: [ReadOnlyMany]}
      - {op: add, path: /spec/volumeName, value: radloom-cohort}
      - {op: add, path: /spec/storageClassName, value: ""}
