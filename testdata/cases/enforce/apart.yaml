apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {name: short}
      enforce: true
      tolerations: [{key: pool, operator: Exists}]
    - target: {name: short}
      probes: true
      podDisruptionBudget: true
