apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules:
    - podDefaults:
        spec:
          serviceAccountName: mine
          containers:
            - {name: "*", securityContext: {runAsUser: 5}, resources: {requests: {cpu: 1m}}}
