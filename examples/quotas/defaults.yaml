apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: tenant-defaults
spec:
  rules:
    - target: {podLabelSelector: vcluster.loft.sh/managed-by}
      resources:
        limits: {cpu: 250m, memory: 256Mi}
