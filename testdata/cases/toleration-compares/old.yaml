apiVersion: caulk.dev/v1
kind: Policy
spec:
  kubeVersion: "1.34"
  rules:
    - tolerations: [{key: tier, operator: Gt, value: "3"}]
