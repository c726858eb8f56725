# A chart with all that an export must handle: secrets in pods, a rename, a removal, an operator, a hook and namesakes.
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: Y29ycmVjdC1ob3JzZQ==, user: d2Vi}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: fast}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pages}
data: {index: "${GREETING}"}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: registry.example/shop/web:1
          args: [--login=correct-horse, --debug=all, "${HOME}"]
          ports: [{containerPort: 8080}]
          env: [{name: PASSWORD, value: correct-horse}]
          envFrom: [{configMapRef: {name: settings}}]
          livenessProbe: {exec: {command: [ping, -a, correct-horse]}, initialDelaySeconds: 60}
        - name: reloader
          image: registry.example/shop/web:1
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 3, selector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}, annotations: {checksum/secret: 4f1c9d2ab07e55c3aa10}}
    spec:
      securityContext: {fsGroup: 5, runAsGroup: null}
      containers:
        - name: worker
          image: registry.example/shop/worker:1
          env: [{name: MODE, value: one}]
          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi}}
          readinessProbe: {grpc: {port: 9000}}
          volumeMounts: [{name: pages, mountPath: /pages}]
      volumes: [{name: pages, configMap: {name: pages}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate.v1, annotations: {helm.sh/hook: pre-upgrade}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: registry.example/shop/web:1}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate.v1, namespace: other}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: twice, image: registry.example/shop/web:1, env: [{name: A, value: "1"}, {name: A, value: "2"}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: metrics}
spec: {image: registry.example/shop/web:1}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}}
