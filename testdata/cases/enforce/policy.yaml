apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - enforce: true
      podSecurity: {level: baseline, readOnlyRootFilesystem: true}
      probes: true
      resources: {requests: {memory: 64Mi}, limits: {cpu: 500m, memory: 128Mi}}
      tolerations: [{key: pool, operator: Exists}]
      topologySpreadConstraints: [{topologyKey: zone}]
      podDisruptionBudget: true
      ignore: [read-only-unproven]
