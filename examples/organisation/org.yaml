apiVersion: caulk.dev/v1
kind: Policy
spec:
  lock: caulk.lock
  mark: true
  waivable: [hostPathVolumes]
  rules:
    - name: the floor
      locked: true
      podSecurity: {level: restricted, enforce: true}

    # Only a default: a cluster or a chart may change it.
    - resources: {requests: {cpu: 10m, memory: 64Mi}}
