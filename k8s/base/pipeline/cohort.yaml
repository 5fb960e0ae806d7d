apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: radloom-cohort
spec:
  accessModes: [ReadWriteMany] # shards read it from several nodes at once
  resources:
    requests: {storage: 100Gi}
