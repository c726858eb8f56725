apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: every-cluster
spec:
  rules:
    # A bet that every image can run as this UID. `caulk harden` finds out.
    - podSecurity: {level: restricted, runAsUser: 65532}
