# Expect: the budget of "web" is recomputed in place, that of "shrunk" is removed, and that of an absent workload
# stays. A policy that says nothing of budgets leaves all three.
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
  annotations:
    caulk.dev/generated-for: Deployment/web
    internal.config.kubernetes.io/path: budgets.yaml
spec:
  minAvailable: 1
  selector: {matchLabels: {app: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shrunk
spec:
  replicas: 1
  selector: {matchLabels: {app: shrunk}}
  template:
    metadata:
      labels: {app: shrunk}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shrunk
  annotations:
    caulk.dev/generated-for: Deployment/shrunk
    internal.config.kubernetes.io/path: budgets.yaml
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: shrunk}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: absent
  annotations:
    caulk.dev/generated-for: Deployment/absent
    internal.config.kubernetes.io/path: budgets.yaml
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: absent}}
