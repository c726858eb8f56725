apiVersion: caulk.dev/v1
kind: Policy
spec:
  lock: caulk.lock
  pinDigests: true
  mark: true
  workloadKinds: [{group: monitoring.coreos.com, kind: Prometheus}]
  extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: b}}]
  patches:
    - target: {kind: ConfigMap, name: settings}
      patch: '[{"op": "replace", "path": "/metadata/name", "value": "options"}]'
  rules:
    - podSecurity: true
      probes: {readiness: auto}
      resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 128Mi}}
      tolerations: [{key: pool, operator: Exists}]
      podDisruptionBudget: true
    - target: {kind: Deployment|StatefulSet|Job}
      metadata: {labels: {team: shop}}
      podTemplate: {metadata: {annotations: {example.com/audited: "on"}}}
      podDefaults: {spec: {priorityClassName: standard}}
    - target: {labelSelector: tier=front}
      remove: {containers: [reloader], args: [--debug=*]}
      extraArgs: [--json]
      topologySpreadConstraints: [{topologyKey: zone}]
      strategy: {rollingUpdate: {maxUnavailable: 0}}
    - target: {name: worker}
      restartOnChange: true
      replicas: 2
    - target: {kind: ServiceMonitor|PodDisruptionBudget}
      remove: true
