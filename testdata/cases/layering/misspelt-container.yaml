apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - containers: [prxy]
      probes: true
