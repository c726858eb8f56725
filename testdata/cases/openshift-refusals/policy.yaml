apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: {level: baseline, removeFixedIds: true}
