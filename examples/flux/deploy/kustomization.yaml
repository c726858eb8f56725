apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - shop.yaml
transformers:
  # As Helm does, this leaves an object in the namespace that it names.
  - |
    apiVersion: builtin
    kind: NamespaceTransformer
    metadata: {name: release, namespace: shop}
    unsetOnly: true
    fieldSpecs:
      - {path: metadata/namespace, create: true}
