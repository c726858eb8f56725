# Expect: a kind from `workloadKinds` is mended and gets a budget; the same kind in another group is only reported; a
# workload without containers is reported.
apiVersion: example.com/v1
kind: Worker
metadata:
  name: crew
spec:
  replicas: 2
  selector: {matchLabels: {app: crew}}
  template:
    metadata:
      labels: {app: crew}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: example.org/v1
kind: Worker
metadata:
  name: other
spec:
  replicas: 2
  selector: {matchLabels: {app: other}}
  template:
    metadata:
      labels: {app: other}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hollow
spec: {}
