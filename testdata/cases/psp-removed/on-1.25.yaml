apiVersion: caulk.dev/v1
kind: Policy
spec:
  kubeVersion: "1.25"
  namespace: shop
  rules:
    - podSecurityPolicy: true
