# A namespace of their own, so that no pipeline's pod can read the database's or the administrator's password.
namespace: radloom
resources: [namespace.yaml, postgres.yaml, store.yaml, mlflow.yaml, setup.yaml, serving.yaml, network.yaml]
configMapGenerator:
  - name: mlflow
    files: [auth.ini, setup.py]
patches:
  - path: restricted.yaml
    target: {kind: Deployment|StatefulSet|Job}
