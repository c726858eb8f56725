apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - target: {kind: Deployment, name: shop-server}
      optional: true
      replicas: 3
