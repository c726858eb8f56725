apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-approver
spec:
  replicas: 1
  selector:
    matchLabels:
      app: approver
  template:
    metadata:
      labels:
        app: approver
    spec:
      containers:
        - name: approver
          image: registry.example/approver:1.0
          args: [--leader-elect]
