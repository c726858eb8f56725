apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: everyday
spec:
  rules:
    - name: 1. Label every object
      metadata: {labels: {team: observability}}

    - name: 2. Annotate the Service, and drop the chart's annotation
      target: {kind: Service}
      metadata:
        annotations: {example.com/load-balancer: internal, prometheus.io/scrape: null}

    - name: 3. Delete an object
      target: {kind: ServiceMonitor}
      remove: true

    - name: 4. Never have fewer pods during a rollout
      target: {kind: Deployment}
      strategy: {rollingUpdate: {maxUnavailable: 0}}

    - name: 5. Remove a sidecar and its volume
      target: {source: .*/charts/grafana/.*, kind: Deployment}
      remove: {containers: [reloader], volumes: [dashboards]}

    - name: 6. Remove a variable
      remove: {env: [DEBUG]}

    - name: 7. Replace a flag
      target: {kind: Deployment}
      containers: [grafana]
      remove: {args: ["--log-level=*"]}
      extraArgs: [--log-level=warn]

    - name: 8. Set a variable
      target: {kind: Deployment}
      podTemplate:
        spec:
          containers:
            - name: grafana
              env: [{name: TZ, value: UTC}]

    - name: 9. Restart pods when their configuration changes
      restartOnChange: true

    - name: 10. Keep all but the node agents in one pool, with a budget
      exclude: [{kind: DaemonSet}]
      podDefaults: {spec: {nodeSelector: {pool: platform}}}
      podDisruptionBudget: true
