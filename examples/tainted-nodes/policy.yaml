apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: every-cluster
spec:
  rules:
    - podSecurity: {level: restricted, runAsUser: 65532}
