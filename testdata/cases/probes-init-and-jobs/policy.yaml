apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - probes: {readiness: auto, guess: true}
