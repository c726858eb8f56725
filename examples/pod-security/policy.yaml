apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: pod-security
spec:
  rules:
    # A bet that no image needs root or a capability. `caulk lock` finds out.
    - podSecurity: {level: restricted, enforce: true, assumeNonRoot: true}
      # Only has an effect before Kubernetes 1.25.
      podSecurityPolicy: true
