apiVersion: v2
name: shop
version: 1.0.0
dependencies:
  - name: shop
    version: "*"
    repository: file://../../quickstart/chart
