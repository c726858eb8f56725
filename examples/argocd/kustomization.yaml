apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
helmCharts:
  - name: shop
    releaseName: shop
    namespace: shop
components:
  - caulk
