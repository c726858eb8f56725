# Expect: "live" reuses its liveness probe; "served" is probed on the port that its Service targets and "named" on its
# http port; the UDP, loopback and metrics containers get notes; liveness never copies readiness.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: live
spec:
  replicas: 2
  selector: {matchLabels: {app: live}}
  template:
    metadata:
      labels: {app: live}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          livenessProbe: {httpGet: {path: /up, port: 81}, timeoutSeconds: 9, terminationGracePeriodSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: served
spec:
  replicas: 2
  selector: {matchLabels: {app: served}}
  template:
    metadata:
      labels: {app: served}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          ports: [{name: http, containerPort: 8080}, {name: sql, containerPort: 5432}]
        - name: stats
          image: registry.example/stats:1.0
          ports: [{name: metrics, containerPort: 9187}]
---
apiVersion: v1
kind: Service
metadata:
  name: served
spec:
  selector: {app: served}
  ports: [{port: 1, targetPort: sql}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: named
spec:
  replicas: 2
  selector: {matchLabels: {app: named}}
  template:
    metadata:
      labels: {app: named}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          ports: [{name: gossip, containerPort: 7946}, {name: http, containerPort: 8080}]
          readinessProbe: {exec: {command: [ready]}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dns
spec:
  replicas: 2
  selector: {matchLabels: {app: dns}}
  template:
    metadata:
      labels: {app: dns}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          ports: [{containerPort: 53, protocol: UDP}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: local
spec:
  replicas: 2
  selector: {matchLabels: {app: local}}
  template:
    metadata:
      labels: {app: local}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          args: [--listen=127.0.0.1:9000]
          ports: [{containerPort: 9000}]
