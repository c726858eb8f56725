# Expect: "fits" is admitted by the chart's policy and gets none; "agent" isn't and gets its own; the hook's are hooks
# that run just before it; `spec` widens. From 1.25 the chart's own is reported.
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: chart
spec:
  volumes: [secret]
  runAsUser: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chart
rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [chart], verbs: [use]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chart
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chart}
subjects: [{kind: ServiceAccount, name: chart}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fits
spec:
  replicas: 2
  selector: {matchLabels: {app: fits}}
  template:
    metadata:
      labels: {app: fits}
    spec:
      serviceAccountName: chart
      containers:
        - name: main
          image: registry.example/main:1.0
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
    spec:
      serviceAccountName: chart
      hostNetwork: true
      volumes: [{name: logs, hostPath: {path: /var/log}}]
      containers:
        - name: main
          image: registry.example/main:1.0
          ports: [{containerPort: 9100}]
          volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: setup
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "5", helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    metadata:
      labels: {app: setup}
    spec:
      restartPolicy: Never
      securityContext: {runAsUser: 7, fsGroup: 8}
      containers:
        - name: main
          image: registry.example/main:1.0
