apiVersion: caulk.dev/v1
kind: Policy
spec:
  extraObjects:
    - {apiVersion: v1, kind: Secret, metadata: {name: before}}
  patches:
    - {target: {kind: Secret}, patch: "metadata: {name: after}", options: {allowNameChange: true}}
