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
          readinessProbe:
            tcpSocket:
              port: 9091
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
spec:
  selector: {app: numeric-user}
  ports: [{port: 9091}]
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
          readinessProbe:
            tcpSocket:
              port: 6379
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
        runAsUser: 990
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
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
          volumeMounts:
            - name: scratch-alerts-13fa0062
              mountPath: /srv/alerts
          readinessProbe:
            tcpSocket:
              port: 9093
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      volumes:
        - name: scratch-alerts-13fa0062
          emptyDir: {}
      securityContext:
        runAsUser: 65532
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: root-writes
spec:
  selector: {app: root-writes}
  ports: [{port: 9093}]
