apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: admission
spec:
  rules:
    - name: connectors that a controller creates
      target: {kind: Deployment, name: .*cloudflared.*}
      # A bet that their images can run as this UID.
      podSecurity: {level: restricted, runAsUser: 65532}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
  quotas:
    - name: tenants
      selector:
        matchExpressions: [{key: vcluster.loft.sh/managed-by, operator: Exists}]
      perPod: {limits.cpu: 500m, limits.memory: 500Mi}
