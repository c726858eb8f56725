apiVersion: caulk.dev/v1
kind: Policy
spec:
  lock: caulk.lock
  pinDigests: true
  images:
    - {name: registry.example/stand-in/numeric-user, newTag: "1"}
  registries:
    mirrors: {registry.example: mirror.example/apps}
    allowed: [mirror.example]
  workloadKinds:
    - {group: monitoring.coreos.com, kind: Alertmanager}
  rules:
    - podSecurity: {level: restricted, lowPorts: true}
      probes: {readiness: auto, guess: false}
      metadata: {labels: {team: shop}}
      restartOnChange: true
      podDisruptionBudget: true
    - target: {kind: ServiceMonitor}
      remove: true
    - target: {kind: Deployment}
      exclude: [{name: "(named|numeric|steps|file|root|raw)-.*"}]
      strategy: {rollingUpdate: {maxUnavailable: 0}}
      metadata: {annotations: {example.com/old: null}}
      remove: {containers: [reloader], env: [DEBUG], args: [--verbose]}
