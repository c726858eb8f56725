apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: high-availability
spec:
  rules:
    - target: {kind: Deployment, name: .*approver.*}
      replicas: 2
      podDisruptionBudget: {maxUnavailable: 1}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
      # The toleration lets the pods onto the reserved nodes, and the affinity keeps them there.
      tolerations:
        - {key: example.com/reserved-for, operator: Equal, value: platform, effect: NoSchedule}
      podTemplate:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - {key: example.com/reserved-for, operator: In, values: [platform]}
