# Expect: nothing changes, as each default would take the place of what the chart set under another name.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  serviceAccount: chart
  securityContext: {runAsUser: 999}
  containers:
    - name: main
      image: registry.example/main:1.0
      resources:
        limits: {cpu: 2}
