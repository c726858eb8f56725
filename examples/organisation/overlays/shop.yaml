apiVersion: caulk.dev/v1
kind: Policy
spec:
  # With this, the file works alone too. Behind a cluster's file, the floor still applies once.
  extends: [../org.yaml]
  rules:
    - name: the shop writes only to /tmp
      target: {kind: Deployment, name: shop-web}
      # The team's bet. `caulk harden` finds out.
      podSecurity: {readOnlyRootFilesystem: true, writablePaths: [/tmp]}
      ignore: [read-only-unproven]
      resources: {requests: {memory: 256Mi}}
