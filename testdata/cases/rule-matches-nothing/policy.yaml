apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - name: scale the server
      target: {kind: Deployment, name: shop-server}
      replicas: 3
