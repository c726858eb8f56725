# Expect: "done" meets the level and gets nothing for it; "annotated" gets a seccomp profile that agrees with its
# annotation; "store" is warned about its volume when it gets a UID; v1.18 asks for no seccomp profile or
# capabilities.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: done
spec:
  replicas: 2
  selector: {matchLabels: {app: done}}
  template:
    metadata:
      labels: {app: done}
    spec:
      containers:
        - name: main
          image: registry.example/main:1.0
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: annotated
spec:
  replicas: 2
  selector: {matchLabels: {app: annotated}}
  template:
    metadata:
      annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/own.json}
      labels: {app: annotated}
    spec:
      securityContext: {runAsUser: 7}
      containers:
        - name: main
          image: registry.example/main:1.0
          securityContext:
            capabilities:
              drop:
                - NET_RAW
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  replicas: 2
  selector: {matchLabels: {app: store}}
  template:
    metadata:
      labels: {app: store}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers:
        - name: main
          image: registry.example/main:1.0
