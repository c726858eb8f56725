apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: {level: restricted, version: v1.18}
