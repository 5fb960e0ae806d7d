# Every pod pulls with the secret radloom-registry, which must exist in both namespaces.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment|StatefulSet|Job}
    patch: |
      - {op: add, path: /spec/template/spec/imagePullSecrets, value: [{name: radloom-registry}]}
  - target: {kind: ServiceAccount, name: radloom-pipeline}
    patch: |
      - {op: add, path: /imagePullSecrets, value: [{name: radloom-registry}]}
