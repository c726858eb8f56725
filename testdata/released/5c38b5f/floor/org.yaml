apiVersion: caulk.dev/v1
kind: Policy
spec:
  lock: caulk.lock
  mark: true
  rules:
    - name: the floor
      locked: true
      podSecurity: {level: restricted, enforce: true}
      resources: {limits: {memory: 512Mi}}
