# Under `policy.yaml`, `whole` has or gets all, and its limit stands in for a request. The Job needs no probe, spread or budget.
# `short` fails for a probe, a limit of 0, a writable root, a limit that its heap wouldn't fit in, and a budget.
# `waived.yaml` accepts or exempts each of those, and fills none of them. In `apart.yaml`, only the toleration is enforced.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: whole
spec:
  replicas: 2
  selector:
    matchLabels: {app: whole}
  template:
    metadata:
      labels: {app: whole}
    spec:
      containers:
        - name: web
          image: web
          livenessProbe: {tcpSocket: {port: 80}}
          resources: {limits: {cpu: 100m, memory: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: once
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: task, image: task}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: short
spec:
  selector:
    matchLabels: {app: short}
  template:
    metadata:
      labels: {app: short}
    spec:
      containers:
        - name: java
          image: java
          args: [-Xmx2g]
          resources: {limits: {cpu: "0"}}
          securityContext: {readOnlyRootFilesystem: false}
