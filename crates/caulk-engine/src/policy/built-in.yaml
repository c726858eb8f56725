# The policy that caulk applies when it is given none.
# For one that is fitted to a chart, run `helm template … | caulk init -`.
apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: default
spec:
  rules:
    - name: built-in
      podSecurity:
        level: restricted
        # An image may need root or capabilities, so add only what is safe for any.
        assumeNonRoot: false
      probes:
        readiness: auto
      podDisruptionBudget: true
