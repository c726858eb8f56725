apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: benchmark
spec:
  rules:
    - podSecurity: {level: restricted, assumeNonRoot: true}
      probes: {readiness: auto, guess: true}
      tolerations:
        - {key: pool, operator: Equal, value: platform, effect: NoSchedule}
      podDisruptionBudget: true
