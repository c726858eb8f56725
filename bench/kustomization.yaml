# What patches can express of policy.yaml: they can't fill only what is absent, reach every container, or add budgets.
resources:
  - input.yaml
patches:
  - target: {kind: Deployment|StatefulSet|DaemonSet|Job}
    patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
            tolerations: [{key: pool, operator: Equal, value: platform, effect: NoSchedule}]
  - target: {kind: Deployment|StatefulSet|DaemonSet|Job}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/securityContext
        value: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      - op: add
        path: /spec/template/spec/containers/0/readinessProbe
        value: {tcpSocket: {port: 8080}}
