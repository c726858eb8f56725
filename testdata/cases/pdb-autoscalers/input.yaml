# Expect: the lowest count decides: `maxUnavailable: 1` suits all three, `minAvailable: 1` only "from-two", and 70% of
# three allows nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: from-one
spec:
  selector: {matchLabels: {app: from-one}}
  template:
    metadata:
      labels: {app: from-one}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: from-one
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: from-one}
  minReplicas: 1
  maxReplicas: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: from-two
spec:
  selector: {matchLabels: {app: from-two}}
  template:
    metadata:
      labels: {app: from-two}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: from-two
spec:
  scaleTargetRef: {name: from-two}
  minReplicaCount: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: three
spec:
  replicas: 3
  selector: {matchLabels: {app: three}}
  template:
    metadata:
      labels: {app: three}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
