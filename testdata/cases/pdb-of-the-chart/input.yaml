# Expect: the chart's budgets are reported as overlapping and as matching a Job, and left as they are; without
# --namespace, a budget that names none is taken to cover "shop".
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
  name: one
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: web}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: two
spec:
  minAvailable: 1
  selector: {matchExpressions: [{key: app, operator: In, values: [web, shop]}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    metadata:
      labels: {app: web}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: shop
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
