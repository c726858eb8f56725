apiVersion: caulk.dev/v1
kind: Policy
spec:
  lock: caulk.lock
  rules: [probes: {readiness: auto, guess: true}]
