apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {name: left}
      tolerations: [{key: pool, operator: Equal, value: spot, effect: NoSchedule}]
