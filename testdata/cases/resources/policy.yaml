apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {cpu: 500m, memory: 256Mi}
