apiVersion: v1
kind: ConfigMap
metadata: {name: quota}
data:
  limitCPU: 600m
  labelSelector: app=big
