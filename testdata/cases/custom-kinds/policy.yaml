apiVersion: caulk.dev/v1
kind: Policy
spec:
  workloadKinds:
    - {group: example.com, kind: Worker, podTemplate: /spec/template, replicas: /spec/replicas, selector: /spec/selector}
  rules:
    - tolerations: [{key: pool, operator: Equal, value: spot, effect: NoSchedule}]
      podDisruptionBudget: true
