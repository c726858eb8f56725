apiVersion: caulk.dev/v1
kind: Policy
spec:
  extends: [org.yaml]
  waivers:
    - target: {kind: DaemonSet, name: agent}
      controls: [hostPathVolumes]
      reason: Reads the node's logs.
      expires: 2099-06-30
    - target: {name: root-writes}
      containers: [root-writes]
      controls: [runAsNonRoot]
      reason: Writes to a folder of root's.
  rules:
    - target: {name: named-user}
      resources: {limits: {memory: 256Mi}}
