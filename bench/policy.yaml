apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: benchmark
spec:
  rules:
    - podSecurity: {level: restricted}
      probes: {readiness: auto}
      tolerations:
        - {key: pool, operator: Equal, value: platform, effect: NoSchedule}
      podDisruptionBudget: true
