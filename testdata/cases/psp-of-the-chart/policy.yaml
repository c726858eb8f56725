apiVersion: caulk.dev/v1
kind: Policy
spec:
  kubeVersion: "1.24"
  namespace: shop
  rules:
    - podSecurityPolicy: true
    - target: {name: setup}
      podSecurityPolicy: {spec: {volumes: [emptyDir], allowedCapabilities: [NET_ADMIN]}}
