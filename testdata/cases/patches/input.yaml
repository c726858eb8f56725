# Expect: the differences from kustomize: repeated env names stay, a null label is deleted, a keyed item can be
# replaced, appending twice appends once, and what would lose data is refused. No Secret value shows in a message.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {old: label}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          args: [--a, x]
          env:
            - {name: A, value: one}
            - {name: A, value: two}
          ports: [{containerPort: 80}]
        - name: proxy # stays with it
          image: registry.example/proxy:1.0
          tty: true
---
apiVersion: v1
kind: Secret
metadata:
  name: keys
stringData: {password: hunter2}
