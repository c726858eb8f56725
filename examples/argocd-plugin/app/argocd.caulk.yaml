apiVersion: caulk.dev/v1
kind: Policy
spec:
  extends: [../../quickstart/policy.yaml]
