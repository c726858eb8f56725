apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {name: recreated|many}
      replicas: {min: 2}
