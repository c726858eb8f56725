apiVersion: v1
kind: ConfigMap
metadata:
  name: tenants
data:
  limitCPU: 500m
  limitMemory: 500Mi
  labelSelector: vcluster.loft.sh/managed-by
