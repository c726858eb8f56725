# Expect: absent requests and limits are filled; a chart's limit stands in for its request; a default limit below a
# request is raised to it; 0.5 equals 500m; the autoscaler is noted.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bare
spec:
  replicas: 2
  selector: {matchLabels: {app: bare}}
  template:
    metadata:
      labels: {app: bare}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: bare
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: bare}
  minReplicas: 2
  maxReplicas: 4
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: limited
spec:
  replicas: 2
  selector: {matchLabels: {app: limited}}
  template:
    metadata:
      labels: {app: limited}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          resources:
            limits: {cpu: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hungry
spec:
  replicas: 2
  selector: {matchLabels: {app: hungry}}
  template:
    metadata:
      labels: {app: hungry}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          resources:
            requests:
              cpu: 0.5
              memory: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pooled
spec:
  replicas: 2
  selector: {matchLabels: {app: pooled}}
  template:
    metadata:
      labels: {app: pooled}
    spec:
      resources: {limits: {cpu: 1, memory: 1Gi}}
      containers:
        - name: main
          image: registry.example/main:1.0
