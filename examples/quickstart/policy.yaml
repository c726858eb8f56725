apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: quickstart
spec:
  rules:
    # A bet that every image can run as this UID. `caulk harden` finds out.
    - podSecurity: {level: restricted, runAsUser: 65532}
      probes: {readiness: auto}
      podDisruptionBudget: true
