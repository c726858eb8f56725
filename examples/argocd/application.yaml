apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example/platform.git
    path: examples/argocd
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
