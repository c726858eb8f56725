# See what this does with `caulk diff --config FILE`.
apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: policy
spec:
  lock: caulk.lock
  rules:
    - name: every workload
      podSecurity:
        level: restricted
        # The images of Deployment/steps-down, Deployment/root-writes may need
        # root or capabilities, so these aren't fully hardened. `caulk try`
        # finds out what they can do without, by running them on a test cluster.
      probes:
        readiness: auto
        # Only copy the chart's liveness probes. With `true`, a container that
        # has none gets a TCP check of a port that it may never bind.
        guess: false
      # For workloads that run two or more pods.
      podDisruptionBudget:
        maxUnavailable: 1
