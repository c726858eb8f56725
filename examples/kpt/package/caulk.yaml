apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: caulk
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  rules:
    - podSecurity: {level: restricted, runAsUser: 65532}
      probes: {readiness: auto}
      podDisruptionBudget: true
