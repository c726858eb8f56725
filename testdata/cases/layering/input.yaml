# Expect: a later rule refines an earlier one; `false` discards; `containers` narrows; a named entry beats "*"
# whatever their order; an ignored warning is gone; a skipped workload is untouched.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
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
          ports: [{containerPort: 80}]
        - name: proxy
          image: registry.example/proxy:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: legacy
spec:
  replicas: 2
  selector: {matchLabels: {app: legacy}}
  template:
    metadata:
      labels: {app: legacy}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
