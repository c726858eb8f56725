apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: {level: restricted, runAsUser: 4100, readOnlyRootFilesystem: true}
