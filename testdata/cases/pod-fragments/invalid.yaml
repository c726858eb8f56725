apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podTemplate:
        spec:
          containers:
            - name: main
              volumeMounts: [{name: nowhere, mountPath: /x}]
