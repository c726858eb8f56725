apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podSecurity: {level: restricted, runAsUser: 4100}
      tolerations: [{key: pool, operator: Equal, value: spot, effect: NoSchedule}]
      podDisruptionBudget: {minAvailable: 1, labels: {team: a}}
      podTemplate:
        spec:
          containers:
            - name: main
              imagePullPolicy: Never
    - target: {name: web}
      tolerations: false
      podDisruptionBudget: {maxUnavailable: 50%}
      ignore: [privileged-port]
      podTemplate:
        spec:
          containers:
            - name: "*"
              imagePullPolicy: Always
    - containers: [proxy]
      podSecurity: {runAsUser: 4200}
      resources: {limits: {memory: 32Mi}}
    - target: {podLabelSelector: app=legacy}
      skip: true
