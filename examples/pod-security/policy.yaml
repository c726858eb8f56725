apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: pod-security
spec:
  rules:
    - podSecurity: {level: restricted, enforce: true}
      # Only has an effect before Kubernetes 1.25.
      podSecurityPolicy: true
