apiVersion: apps/v1
kind: Deployment
metadata:
  name: named-user
  annotations:
    caulk.dev/policy: sha256:1923a555ee64272185ef442b2d6e26954dbb85d96c9fcd35e5c521790408d225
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
          resources:
            limits:
              memory: 256Mi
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
spec:
  selector: {app: named-user}
  ports: [{port: 11211}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: root-writes
  annotations:
    caulk.dev/policy: sha256:1923a555ee64272185ef442b2d6e26954dbb85d96c9fcd35e5c521790408d225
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
          resources:
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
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
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  annotations:
    caulk.dev/policy: sha256:1923a555ee64272185ef442b2d6e26954dbb85d96c9fcd35e5c521790408d225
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
          resources:
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
