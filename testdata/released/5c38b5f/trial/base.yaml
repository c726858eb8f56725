apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: true
      probes: true
