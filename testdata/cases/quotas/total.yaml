apiVersion: caulk.dev/v1
kind: Policy
spec:
  quotas:
    - name: tenants
      selector: {matchExpressions: [{key: tenant, operator: Exists}]}
      total: {requests.cpu: 1, pods: 3}
  rules:
    - target: {name: loose}
      resources: {limits: {cpu: 100m}}
