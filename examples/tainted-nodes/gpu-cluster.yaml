apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: gpu-cluster
spec:
  rules:
    - target: {name: agent}
      tolerations:
        - {key: gpu, operator: Equal, value: "true", effect: NoSchedule}
