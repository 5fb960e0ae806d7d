apiVersion: batch/v1
kind: Job
metadata:
  name: setup
spec:
  backoffLimit: 10 # it fails until MLflow and the store are up
  ttlSecondsAfterFinished: 300 # a Job cannot be changed, so it makes way for the next `kubectl apply`
  template:
    metadata:
      labels: {app.kubernetes.io/name: setup}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: setup
          image: radloom:cpu
          args: [python, /etc/mlflow/setup.py]
          env:
            - {name: AWS_ENDPOINT_URL, value: "http://store:8333"}
            - {name: MLFLOW_TRACKING_URI, value: "http://mlflow.radloom.svc:5000"}
            - {name: MLFLOW_TRACKING_USERNAME, value: admin}
            - name: MLFLOW_TRACKING_PASSWORD
              valueFrom:
                secretKeyRef: {name: radloom-server, key: MLFLOW_AUTH_ADMIN_PASSWORD}
          envFrom:
            - secretRef: {name: radloom-accounts}
            - secretRef: {name: radloom-store}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/mlflow}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: mlflow}}
        - {name: tmp, emptyDir: {}}
