# Expect: arguments are appended once, with a warning under a shell and an error where they would replace the image's;
# replicas warn when they go down or up on state, and yield to an autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plain
spec:
  replicas: 5
  selector: {matchLabels: {app: plain}}
  template:
    metadata:
      labels: {app: plain}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          args: [run]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shell
spec:
  replicas: 2
  selector: {matchLabels: {app: shell}}
  template:
    metadata:
      labels: {app: shell}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          command: [/bin/sh, -ec, run]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scaled
spec:
  replicas: 2
  selector: {matchLabels: {app: scaled}}
  template:
    metadata:
      labels: {app: scaled}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: scaled
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}
  minReplicas: 1
  maxReplicas: 3
