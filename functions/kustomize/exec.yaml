# List this file under `transformers:`, and build with `--enable-alpha-plugins --enable-exec`.
apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: caulk
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: caulk
spec:
  rules:
    - podSecurity: {level: restricted, assumeNonRoot: false}
      probes: {readiness: auto}
      podDisruptionBudget: true
