apiVersion: caulk.dev/v1
kind: Policy
spec:
  extraObjects:
    - {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: extra
      spec:
        replicas: 2
        selector: {matchLabels: {app: extra}}
        template:
          metadata:
            labels: {app: extra}
          spec:
            containers:
              - name: main
                image: registry.example/main:1.0
  rules:
    - podDisruptionBudget: true
