apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {name: plain|shell}
      extraArgs: [--level, "2"]
    - target: {}
      replicas: 3
