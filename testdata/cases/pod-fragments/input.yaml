# Expect: lists keep their order with new items last; a field with alternatives ends with one; null deletes; defaults
# never override, and those that would conflict are left out and reported.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      priorityClassName: low
      volumes:
        - name: data
          emptyDir: {}
      initContainers:
        - name: prepare
          image: registry.example/prepare:1.0
          securityContext: {privileged: true}
      containers:
        - name: main
          image: registry.example/main:1.0
          args: [old]
          env:
            - name: A # first
              value: a
            - name: B
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
