apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podTemplate:
        spec:
          priorityClassName: null
          affinity: {nodeAffinity: null}
          volumes: [{name: data, configMap: {name: data}}]
          containers:
            - name: main
              args: [new]
              env: [{name: C, value: c}, {name: B, value: b}]
            - {name: sidecar, image: registry.example/sidecar:1.0}
