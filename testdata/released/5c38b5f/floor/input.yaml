apiVersion: apps/v1
kind: Deployment
metadata:
  name: named-user
spec:
  selector:
    matchLabels: {app: named-user}
  template:
    metadata:
      labels: {app: named-user}
    spec:
      enableServiceLinks: false
      containers:
        - name: named-user
          image: registry.example/stand-in/named-user:1
          ports: [{containerPort: 11211}]
---
apiVersion: v1
kind: Service
metadata:
  name: named-user
spec:
  selector: {app: named-user}
  ports: [{port: 11211}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: root-writes
spec:
  selector:
    matchLabels: {app: root-writes}
  template:
    metadata:
      labels: {app: root-writes}
    spec:
      enableServiceLinks: false
      containers:
        - name: root-writes
          image: registry.example/stand-in/root-writes:1
          ports: [{containerPort: 9093}]
---
apiVersion: v1
kind: Service
metadata:
  name: root-writes
spec:
  selector: {app: root-writes}
  ports: [{port: 9093}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      volumes: [{name: logs, hostPath: {path: /var/log}}]
      containers:
        - name: agent
          image: registry.example/stand-in/numeric-user:1
          volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]
