apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      securityContext: {runAsUser: 1001, fsGroup: 1001}
      containers:
        - name: web
          image: registry.example/shop/web:1.4
