apiVersion: caulk.dev/v1
kind: Policy
spec:
  extends: [base.yaml, proven.yaml]
