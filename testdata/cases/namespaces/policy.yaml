apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: {level: baseline, version: v1.30, labelNamespace: true}
