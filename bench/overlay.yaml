apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - resources: {requests: {cpu: 10m, memory: 64Mi}}
      podTemplate: {spec: {priorityClassName: high}}
    - target: {name: .*5}
      podSecurity: {readOnlyRootFilesystem: true}
      probes: {readiness: {httpGet: {path: /ready, port: http}}}
