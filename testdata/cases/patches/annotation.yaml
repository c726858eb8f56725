apiVersion: caulk.dev/v1
kind: Policy
spec:
  patches:
    - target: {name: web}
      patch: "[{op: add, path: /metadata/annotations/audited, value: true}]"
