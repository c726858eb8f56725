apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podTemplate:
        spec:
          containers:
            - name: server
              resources: {requests: {cpu: 100m}}
