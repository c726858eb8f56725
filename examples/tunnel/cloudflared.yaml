apiVersion: apps/v1
kind: Deployment
metadata:
  name: tunnel
spec:
  selector:
    matchLabels:
      app: tunnel
  template:
    metadata:
      labels:
        app: tunnel
    spec:
      containers:
        - name: cloudflared
          image: cloudflare/cloudflared:2025.8.1
          args: [tunnel, --no-autoupdate, --metrics, "0.0.0.0:44483", run]
