apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: {level: restricted, runAsUser: 4100}
      tolerations: [{key: pool, operator: Equal, value: spot, effect: NoSchedule}]
