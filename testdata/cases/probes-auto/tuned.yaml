apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {name: served}
      containers: [main]
      probes: {readiness: auto, guess: true}
    - probes: {readiness: {periodSeconds: 3}}
      target: {name: served}
      containers: [main]
