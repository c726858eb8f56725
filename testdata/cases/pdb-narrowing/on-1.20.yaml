apiVersion: caulk.dev/v1
kind: Policy
spec:
  kubeVersion: "1.20"
  rules:
    - target: {name: web}
      podDisruptionBudget: true
