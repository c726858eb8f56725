# Expect: "web" leaves out its canary and a bare Pod; the twins get none; "web" takes another name, as a budget in its
# namespace has that one; a budget in another namespace covers nothing here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: a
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: canary
  namespace: a
spec:
  replicas: 2
  selector: {matchLabels: {app: web, track: canary}}
  template:
    metadata:
      labels: {app: web, track: canary}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: a
  labels: {app: web, debug: "true"}
spec:
  containers: [{name: main, image: registry.example/main:1.0}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
  namespace: a
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: nothing}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: all
  namespace: b
spec:
  maxUnavailable: 1
  selector: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: twin-1
  namespace: a
spec:
  replicas: 2
  selector: {matchLabels: {app: twin}}
  template:
    metadata:
      labels: {app: twin}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: twin-2
  namespace: a
spec:
  replicas: 2
  selector: {matchLabels: {app: twin}}
  template:
    metadata:
      labels: {app: twin}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
