apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - replicas: {min: 2}
    - target: {name: web}
      resources: {requests: {memory: 64Mi}, min: {memory: 100Mi}}
      podDisruptionBudget: true
