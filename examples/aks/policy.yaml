apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: aks-safeguards
spec:
  rules:
    - name: Deployment Safeguards
      enforce: true
      podSecurity: {level: baseline}
      probes: {readiness: auto, liveness: auto, guess: false}
      resources:
        min: {cpu: 100m, memory: 100Mi}
        limits: {cpu: 500m, memory: 500Mi}
      topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname}]
