# Expect: neither pod gets a Linux-only field or a UID; both get runAsNonRoot; only "selected", which admission takes
# for Linux, is reported.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: declared
spec:
  replicas: 2
  selector: {matchLabels: {app: declared}}
  template:
    metadata:
      labels: {app: declared}
    spec:
      os: {name: windows}
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: selected
spec:
  replicas: 2
  selector: {matchLabels: {app: selected}}
  template:
    metadata:
      labels: {app: selected}
    spec:
      nodeSelector: {kubernetes.io/os: windows}
      containers:
        - name: main
          image: registry.example/main:1.0
