# Expect: a Namespace's labels are filled and never overridden, `enforce` only on request; a violation where the
# Namespace enforces is an error.
apiVersion: v1
kind: Namespace
metadata:
  name: open
  labels: {pod-security.kubernetes.io/audit: baseline}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
  namespace: open
spec:
  replicas: 2
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
    spec:
      hostPID: true
      containers:
        - name: main
          image: registry.example/main:1.0
