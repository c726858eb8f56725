apiVersion: caulk.dev/v1
kind: Policy
spec:
  extraObjects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: c}}
