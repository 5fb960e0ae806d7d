# Nothing comes in unless a policy below allows it, and nothing but DNS leaves the namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector: {}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: mlflow}
      ports:
        - port: 5432
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: store
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: store}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: mlflow}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: setup}
      ports:
        - port: 8333
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mlflow
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: mlflow}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: serving}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: setup}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: radloom-pipeline}
      ports:
        - port: 5000
---
# Besides the token, a client needs a label on its namespace, which that namespace's tenants cannot set.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: serving
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: serving}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {radloom/client: "true"}
      ports:
        - port: 8000
