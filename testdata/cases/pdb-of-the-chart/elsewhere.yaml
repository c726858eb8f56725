apiVersion: caulk.dev/v1
kind: Policy
spec:
  namespace: other
  rules:
    - podDisruptionBudget: true
      ignore: [budget-overlap, budget-matches-job]
