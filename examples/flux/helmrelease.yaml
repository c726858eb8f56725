apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
  namespace: shop
spec:
  interval: 10m
  chart:
    spec:
      chart: ../quickstart/chart
      version: 1.0.0
      sourceRef: {kind: GitRepository, name: charts}
  values:
    replicas: 3
  postRenderers:
    # caulk leaves this one alone, and allows for what it does.
    - kustomize:
        patches:
          - target: {kind: Deployment}
            patch: |
              - {op: add, path: /spec/minReadySeconds, value: 5}
