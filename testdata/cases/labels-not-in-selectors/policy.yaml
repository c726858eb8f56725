apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podTemplate: {metadata: {labels: {team: blue}}}
