apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podTemplate:
        spec:
          containers:
            - name: main
              resources: {requests: {cpu: 100m}}
      podDisruptionBudget: true
