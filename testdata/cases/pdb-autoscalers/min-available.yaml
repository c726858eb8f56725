apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podDisruptionBudget: {minAvailable: 1}
    - target: {name: three}
      podDisruptionBudget: {minAvailable: 70%}
