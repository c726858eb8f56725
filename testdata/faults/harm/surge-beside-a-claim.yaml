# Expect: `surge-blocked` for both. The new pod can't have the claim, or the node's port, until the old one goes.
# Policy: {rules: [{strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0}}}]}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: wiki}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: wiki}}
  template:
    metadata: {labels: {app: wiki}}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: wiki}}]
      containers: [{name: main, image: registry.example/wiki:1.0, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: edge}
spec:
  strategy: {rollingUpdate: {maxUnavailable: 1}}
  selector: {matchLabels: {app: edge}}
  template:
    metadata: {labels: {app: edge}}
    spec:
      containers: [{name: main, image: registry.example/edge:1.0, ports: [{containerPort: 80, hostPort: 80}]}]
