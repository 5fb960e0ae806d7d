# A pod loads the champion when it starts, and fails while there is none.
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
      containers:
        - name: serving
          image: radloom:cpu
          args:
            - mlflow
            - models
            - serve
            - --model-uri=models:/radloom@champion
            - --env-manager=local
            - --host=0.0.0.0
            - --port=8000
          env:
            - {name: MLFLOW_TRACKING_URI, value: "http://mlflow.radloom.svc:5000"}
            - {name: MLFLOW_TRACKING_USERNAME, value: serving}
            - name: MLFLOW_TRACKING_PASSWORD
              valueFrom:
                secretKeyRef: {name: radloom-accounts, key: SERVING_PASSWORD}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /ping, port: http}
            failureThreshold: 30
          readinessProbe: &health
            httpGet: {path: /ping, port: http}
            timeoutSeconds: 10
          livenessProbe: *health
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: serving
spec:
  selector: {app.kubernetes.io/name: serving}
  ports:
    - {name: http, port: 8000, targetPort: http}
