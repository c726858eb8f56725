apiVersion: caulk.dev/v1
kind: Policy
spec:
  kubeVersion: "1.26"
  rules:
    - topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone}]
