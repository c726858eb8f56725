apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: tunnel
spec:
  rules:
    # A bet that each image can run as this UID and writes no files. `caulk harden` finds out.
    - podSecurity: {level: restricted, enforce: true, runAsUser: 65532, readOnlyRootFilesystem: true}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {cpu: 500m, memory: 128Mi}
      podDisruptionBudget: true

    - target: {kind: Deployment, name: tunnel}
      containers: [cloudflared]
      replicas: 2
      extraArgs: [--token-file, /etc/tunnel/token]
      probes:
        liveness: &ready {httpGet: {path: /ready, port: 44483}}
        readiness: *ready
        startup: {httpGet: {path: /ready, port: 44483}, failureThreshold: 30}
      podTemplate:
        metadata:
          labels: {team: edge}
          annotations: {prometheus.io/port: "44483"}
        spec:
          securityContext:
            # Lets an unprivileged process send pings.
            sysctls: [{name: net.ipv4.ping_group_range, value: "65532 65532"}]
          volumes: [{name: token, secret: {secretName: tunnel-token}}]
          containers:
            - name: cloudflared
              volumeMounts: [{name: token, mountPath: /etc/tunnel, readOnly: true}]
            - name: logs
              image: registry.example/log-shipper:1.0
