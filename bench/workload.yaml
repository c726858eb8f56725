apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-@
  labels:
    app.kubernetes.io/name: app-@
    app.kubernetes.io/instance: demo
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/instance: demo
      app.kubernetes.io/name: app-@
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: demo
        app.kubernetes.io/name: app-@
    spec:
      containers:
        - name: app
          image: registry.example/app:1.2.3
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: MODE
              value: production
---
apiVersion: v1
kind: Service
metadata:
  name: app-@
spec:
  selector:
    app.kubernetes.io/instance: demo
    app.kubernetes.io/name: app-@
  ports:
    - name: http
      port: 80
      targetPort: http
