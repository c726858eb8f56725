apiVersion: v1
kind: Pod
metadata:
  name: tenant
  labels:
    vcluster.loft.sh/managed-by: team-a
spec:
  containers:
    - name: app
      image: registry.example/app:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: system
spec:
  containers:
    - name: syncer
      image: registry.example/syncer:1.0
