---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: numeric-user
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/numeric-user:1@sha256:874a53641d421d5bf07a6bfd0e28890ad273f902d99e32de6611f1d6b4778e44
          ports: [{containerPort: 9091}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: numeric-user
  labels:
    team: shop
spec:
  selector: {app: numeric-user}
  ports: [{port: 9091}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: named-user
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/named-user:1@sha256:e97afdb79b23a6e4a9982d85d5310f898d32c7f59be911354f961377a9e25784
          ports: [{containerPort: 11211}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
        runAsUser: 102
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: named-user
  labels:
    team: shop
spec:
  selector: {app: named-user}
  ports: [{port: 11211}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: named-owner
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/named-owner:1@sha256:48f4fbe033662b607d86084eb918cdf005be3b14e1238b0425af82521f914414
          ports: [{containerPort: 9090}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
        runAsUser: 65534
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: named-owner
  labels:
    team: shop
spec:
  selector: {app: named-owner}
  ports: [{port: 9090}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: steps-down
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/steps-down:1@sha256:962a4a2312599744bca3a8e39e15396f1f3f15a92a4377a16b93320650e4d57d
          ports: [{containerPort: 6379}]
      securityContext:
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: steps-down
  labels:
    team: shop
spec:
  selector: {app: steps-down}
  ports: [{port: 6379}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: file-capability
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/file-capability:1@sha256:7f263a49ddb0b24302195ab76498e3341ba774cf2c6a9b50d5779823e7f635de
          ports: [{containerPort: 8080}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
              add:
                - NET_BIND_SERVICE
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: file-capability
  labels:
    team: shop
spec:
  selector: {app: file-capability}
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: root-writes
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/root-writes:1@sha256:47d77d8c46bf2e4af87f375e73972ffc243dbe945f751a1c507cd14b1c227b7f
          ports: [{containerPort: 9093}]
      securityContext:
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: root-writes
  labels:
    team: shop
spec:
  selector: {app: root-writes}
  ports: [{port: 9093}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: raw-sockets
  labels:
    team: shop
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
          image: mirror.example/apps/stand-in/raw-sockets:1@sha256:42cf1f4a131b2a998e4754a0f4dccffad6ef252bb637f51a885bb9646b14e22d
          ports: [{containerPort: 4222}]
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: raw-sockets
  labels:
    team: shop
spec:
  selector: {app: raw-sockets}
  ports: [{port: 4222}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    team: shop
data: {mode: plain}
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata:
  name: alerts
  labels:
    team: shop
spec:
  image: mirror.example/apps/stand-in/numeric-user:1@sha256:874a53641d421d5bf07a6bfd0e28890ad273f902d99e32de6611f1d6b4778e44
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  labels:
    team: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        caulk.dev/config-checksum: "163cb039658022600fc958b63bfebdbb4774cb597d69d62ad98452eb19d591fe"
    spec:
      containers:
        - name: worker
          image: mirror.example/apps/stand-in/numeric-user:1@sha256:874a53641d421d5bf07a6bfd0e28890ad273f902d99e32de6611f1d6b4778e44
          args: ["--helper-image=mirror.example/apps/helper:2"]
          envFrom: [{configMapRef: {name: settings}}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
  strategy:
    rollingUpdate:
      maxUnavailable: 0
    type: RollingUpdate
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
  annotations:
    caulk.dev/generated-for: Deployment/worker
  labels:
    team: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: worker
  unhealthyPodEvictionPolicy: AlwaysAllow
