---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: numeric-user
spec:
  selector:
    matchLabels: {app: numeric-user}
  template:
    metadata:
      labels: {app: numeric-user}
    spec:
      enableServiceLinks: false
      containers:
        - name: numeric-user
          image: registry.example/stand-in/numeric-user:1
          ports: [{containerPort: 9091}]
---
apiVersion: v1
kind: Service
metadata:
  name: numeric-user
spec:
  selector: {app: numeric-user}
  ports: [{port: 9091}]
---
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
  name: named-owner
spec:
  selector:
    matchLabels: {app: named-owner}
  template:
    metadata:
      labels: {app: named-owner}
    spec:
      enableServiceLinks: false
      containers:
        - name: named-owner
          image: registry.example/stand-in/named-owner:1
          ports: [{containerPort: 9090}]
---
apiVersion: v1
kind: Service
metadata:
  name: named-owner
spec:
  selector: {app: named-owner}
  ports: [{port: 9090}]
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
  name: file-capability
spec:
  selector:
    matchLabels: {app: file-capability}
  template:
    metadata:
      labels: {app: file-capability}
    spec:
      enableServiceLinks: false
      containers:
        - name: file-capability
          image: registry.example/stand-in/file-capability:1
          ports: [{containerPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: file-capability
spec:
  selector: {app: file-capability}
  ports: [{port: 8080}]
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
kind: Deployment
metadata:
  name: raw-sockets
spec:
  selector:
    matchLabels: {app: raw-sockets}
  template:
    metadata:
      labels: {app: raw-sockets}
    spec:
      enableServiceLinks: false
      containers:
        - name: raw-sockets
          image: registry.example/stand-in/raw-sockets:1
          ports: [{containerPort: 4222}]
---
apiVersion: v1
kind: Service
metadata:
  name: raw-sockets
spec:
  selector: {app: raw-sockets}
  ports: [{port: 4222}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data: {mode: plain}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: spare
spec: {selector: {matchLabels: {app: spare}}}
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata:
  name: alerts
spec:
  image: registry.example/stand-in/numeric-user:0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  annotations: {example.com/old: "true"}
spec:
  replicas: 2
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: registry.example/stand-in/numeric-user:0
          args: [--verbose, --helper-image=registry.example/helper:2]
          env: [{name: DEBUG, value: "1"}]
          envFrom: [{configMapRef: {name: settings}}]
        - name: reloader
          image: registry.example/reloader:1
