# Expect: only labelled pods count; "loose" fails until `resources` gives it a limit; the init container of "big"
# makes it 600m; the total is over at steady state, or only at a rollout's peak.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: big
spec:
  replicas: 2
  selector: {matchLabels: {app: big, tenant: a}}
  template:
    metadata:
      labels: {app: big, tenant: a}
    spec:
      initContainers: [{name: prepare, image: registry.example/prepare:1.0, resources: {limits: {cpu: 600m}}}]
      containers:
        - name: main
          image: registry.example/main:1.0
          resources: {limits: {cpu: 100m}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: loose
spec:
  selector: {matchLabels: {app: loose, tenant: a}}
  template:
    metadata:
      labels: {app: loose, tenant: a}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: system
spec:
  replicas: 2
  selector: {matchLabels: {app: system}}
  template:
    metadata:
      labels: {app: system}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
