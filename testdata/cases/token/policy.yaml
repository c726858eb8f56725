apiVersion: caulk.dev/v1
kind: Policy
spec:
  namespace: shop
  rules: [serviceAccountToken: auto]
