apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: every-key
spec:
  optional: true
  extraObjects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: every-key}, data: {a: b}}
  patches:
    - target: {kind: Deployment}
      patch: "spec: {minReadySeconds: 5}"
  rules:
    - resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {cpu: 100m, memory: 128Mi}
        min: {cpu: 10m}
      podSecurity: {runAsUser: 65532, readOnlyRootFilesystem: true, writablePaths: [/tmp]}
      probes: {liveness: auto, readiness: auto, startup: auto, guess: true}
      topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone}]
      podDisruptionBudget: true
      serviceAccountToken: auto
      podTemplate:
        metadata:
          labels: {example.com/team: platform}
          annotations: {example.com/audited: "on"}
        spec:
          priorityClassName: platform
          imagePullSecrets: [{name: pull}]
          tolerations: [{key: pool, operator: Exists}]
          volumes: [{name: every-key, configMap: {name: every-key}}]
          containers:
            - name: "*"
              env: [{name: POD_NAME, value: overridden}]
              volumeMounts: [{name: every-key, mountPath: /etc/every-key}]
            - {name: every-key, image: registry.example/sidecar:1.0}
      podDefaults:
        spec:
          nodeSelector: {kubernetes.io/os: linux}
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532
            sysctls: [{name: net.ipv4.ping_group_range, value: "0 0"}]
          initContainers:
            - {name: "*", securityContext: {allowPrivilegeEscalation: false}}
          containers:
            - name: "*"
              env: [{name: POD_NAMESPACE, value: filled}]
              livenessProbe: {timeoutSeconds: 5}
              securityContext: {allowPrivilegeEscalation: false}
    - target: {kind: Deployment|StatefulSet}
      replicas: 2
