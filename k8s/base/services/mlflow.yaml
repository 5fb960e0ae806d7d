apiVersion: apps/v1
kind: Deployment
metadata:
  name: mlflow
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: mlflow}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mlflow}
    spec:
      containers:
        - name: mlflow
          image: radloom:cpu
          args:
            - mlflow
            - server
            - --app-name=basic-auth
            - --backend-store-uri=postgresql+psycopg2://mlflow@postgres:5432/mlflow
            - --artifacts-destination=s3://mlflow
            - --host=0.0.0.0
            - --port=5000
            - --workers=1
            # The service's names, and `kubectl port-forward`. Add that of an ingress.
            - --allowed-hosts=mlflow.radloom.svc:5000,mlflow.radloom.svc.cluster.local:5000,localhost:*,127.0.0.1:*
          env:
            - {name: MLFLOW_AUTH_CONFIG_PATH, value: /etc/mlflow/auth.ini}
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"} # its runners take gigabytes
            - {name: AWS_ENDPOINT_URL, value: "http://store:8333"}
            - name: PGPASSWORD # so that no address holds it
              valueFrom:
                secretKeyRef: {name: radloom-postgres, key: POSTGRES_PASSWORD}
          envFrom:
            - secretRef: {name: radloom-server}
            - secretRef: {name: radloom-store}
          ports:
            - {name: http, containerPort: 5000}
          startupProbe:
            httpGet: {path: /health, port: http}
            failureThreshold: 30
          readinessProbe: &health
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
          livenessProbe: *health
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/mlflow}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: mlflow}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: mlflow
spec:
  selector: {app.kubernetes.io/name: mlflow}
  ports:
    - {name: http, port: 5000, targetPort: http}
