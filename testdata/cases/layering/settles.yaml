apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {podLabelSelector: tier=edge}
      tolerations: [{key: pool, operator: Equal, value: spot, effect: NoSchedule}]
    - target: {name: web}
      podTemplate:
        metadata: {labels: {tier: edge}}
        spec:
          containers:
            - {name: "*", tty: true}
      podDefaults:
        spec:
          containers:
            - {name: added, image: registry.example/added:1.0}
