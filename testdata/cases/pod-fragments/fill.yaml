apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podDefaults:
        spec:
          priorityClassName: high
          volumes: [{name: data, configMap: {name: data}}]
          initContainers: [{name: "*", securityContext: {allowPrivilegeEscalation: false}}]
          containers:
            - name: "*"
              args: [new]
              env: [{name: B, value: b}, {name: C, value: c}]
              readinessProbe: {timeoutSeconds: 5}
