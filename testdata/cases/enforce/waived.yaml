apiVersion: caulk.dev/v1
kind: Policy
spec:
  extends: [policy.yaml]
  rules:
    - target: {name: short}
      podDisruptionBudget: false
  waivers:
    - target: {name: short}
      controls: [readinessProbe, limits, readOnlyRootFilesystem, tolerations]
      reason: a vendor's program
