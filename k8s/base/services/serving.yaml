# The model is pinned to a version, so that a restarted pod serves what its predecessor did, wherever `champion` is.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serving
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: serving}
  template:
    metadata:
      labels: {app.kubernetes.io/name: serving}
    spec:
      terminationGracePeriodSeconds: 120  # to finish the requests that it has taken
      containers:
        - name: serving
          image: radloom:cpu
          args:
            - radloom
            - serve
            - models:/radloom/0  # write the promoted version here. No version is 0, so nothing is served until then
            - --host=0.0.0.0
            - --port=8000
          env:
            - {name: MLFLOW_TRACKING_URI, value: "http://mlflow.radloom.svc:5000"}
            - {name: MLFLOW_TRACKING_USERNAME, value: serving}
            - name: MLFLOW_TRACKING_PASSWORD
              valueFrom:
                secretKeyRef: {name: radloom-accounts, key: SERVING_PASSWORD}
            - name: RADLOOM_TOKEN
              valueFrom:
                secretKeyRef: {name: radloom-serving, key: RADLOOM_TOKEN}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health, port: http}
            failureThreshold: 60
          readinessProbe: &health
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
          livenessProbe: *health
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 6Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}  # holds an upload while it is measured
---
apiVersion: v1
kind: Service
metadata:
  name: serving
spec:
  selector: {app.kubernetes.io/name: serving}
  ports:
    - {name: http, port: 8000, targetPort: http}
