apiVersion: caulk.dev/v1
kind: Policy
spec:
  patches:
    - target: {name: web}
      patch: |-
        - {op: add, path: /spec/template/spec/containers/0/args/-, value: --a}
