apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: quickstart
spec:
  rules:
    - podSecurity: {level: restricted, runAsUser: 65532}
      probes: {readiness: auto}
      podDisruptionBudget: true
