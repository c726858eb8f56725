apiVersion: caulk.dev/v1
kind: Policy
spec:
  patches:
    - target: {name: web}
      patch: |-
        spec: {template: {spec: {containers: [{image: nameless}]}}}
    - target: {kind: Secret}
      patch: |-
        - {op: test, path: /stringData/password, value: hunter3}
    - patch: |-
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: wbe}
