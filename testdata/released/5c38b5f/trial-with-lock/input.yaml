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
  name: steps-down
spec:
  selector:
    matchLabels: {app: steps-down}
  template:
    metadata:
      labels: {app: steps-down}
    spec:
      enableServiceLinks: false
      containers:
        - name: steps-down
          image: registry.example/stand-in/steps-down:1
          ports: [{containerPort: 6379}]
---
apiVersion: v1
kind: Service
metadata:
  name: steps-down
spec:
  selector: {app: steps-down}
  ports: [{port: 6379}]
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
