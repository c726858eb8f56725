apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: scanner
spec:
  rules:
    - name: what Trivy checks
      enforce: true
      # Bets, which `caulk harden` puts to the test.
      podSecurity: {level: restricted, runAsUser: 65532, readOnlyRootFilesystem: true, writablePaths: [/tmp]}
      resources:
        min: {cpu: 10m, memory: 32Mi}
        limits: {cpu: "1", memory: 512Mi}
    - serviceAccountToken: auto
      podDefaults:
        spec:
          securityContext: {runAsGroup: 65532, fsGroup: 65532}
