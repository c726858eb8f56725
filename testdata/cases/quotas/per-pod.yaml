apiVersion: caulk.dev/v1
kind: Policy
spec:
  quotas:
    - name: tenants
      selector: {matchExpressions: [{key: tenant, operator: Exists}]}
      required: [requests.memory]
      perPod: {limits.cpu: 500m}
