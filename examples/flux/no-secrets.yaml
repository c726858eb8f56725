apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - name: no Secret is committed
      target: {kind: Secret}
      optional: true
      remove: true
