apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: openshift-restricted-v2
spec:
  rules:
    - name: restricted-v2
      enforce: true
      podSecurity: {level: restricted, removeFixedIds: true}
