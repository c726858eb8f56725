apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podTemplate:
        spec:
          containers:
            - name: main
              readinessProbe: {tcpSocket: {port: 8080}}
