namespace: shop
namePrefix: prod-
resources:
  - ../base
transformers:
  - caulk.yaml
