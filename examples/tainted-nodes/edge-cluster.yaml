apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: edge-cluster
spec:
  rules:
    - target: {name: agent}
      # Every node here has some taint.
      tolerations:
        - operator: Exists
