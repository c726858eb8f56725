apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - probes:
        readiness: {tcpSocket: {port: 1}, periodSeconds: 3}
    - probes:
        readiness: {httpGet: {path: /ready, port: http}}
