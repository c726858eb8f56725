# Expect: no probe, and a note that offers `caulk try` and `guess: true`.
# Got: a TCP probe of a port that the program may never bind.
# Policy: {rules: [{probes: true}]}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: registry.example/web:1, ports: [{containerPort: 5556}]}]
