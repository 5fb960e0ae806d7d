apiVersion: v1
kind: PersistentVolume
metadata:
  name: radloom-cohort
spec:
  nfs:
    server: files.hospital.example # your server,
    path: /studies/gliomas # and the study's folder on it
    readOnly: true
  mountOptions: [ro]
  accessModes: [ReadOnlyMany]
  capacity: {storage: 100Gi}
  persistentVolumeReclaimPolicy: Retain
