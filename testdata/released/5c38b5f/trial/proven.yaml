# What `caulk try` saw work. Layer it last, over the policy that it was tried
# with.
# A trial shows that a pod starts and serves. It can't show later code paths,
# such as a reload, a backup or a rare request, nor that the user may read and
# write the files on an existing volume.
apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: proven
spec:
  rules:
    # Tried for Deployment/numeric-user:
    # - as rendered: serves
    # - guessed probe of port 9091: passes
    # - no new UID: serves
    - name: numeric-user as tried
      target: {kind: Deployment, name: numeric-user}
      triedWith: {numeric-user: "registry.example/stand-in/numeric-user:1"}
      podSecurity: {level: restricted}
      ignore: [image-user-unknown, probe-guessed]

    # Tried for Deployment/steps-down:
    # - as rendered: serves
    # - guessed probe of port 6379: passes
    # - UID 990: serves
    - name: steps-down as tried
      target: {kind: Deployment, name: steps-down}
      triedWith: {steps-down: "registry.example/stand-in/steps-down:1"}
      podSecurity: {level: restricted, runAsUser: 990}
      ignore: [probe-guessed]

    # Tried for Deployment/root-writes:
    # - as rendered: serves
    # - guessed probe of port 9093: passes
    # - UID 65532: exited with status 1
    # - UID 65532, scratch /srv/alerts: serves
    - name: root-writes as tried
      target: {kind: Deployment, name: root-writes}
      triedWith: {root-writes: "registry.example/stand-in/root-writes:1"}
      podSecurity: {level: restricted, runAsUser: 65532}
      podTemplate:
        spec:
          containers:
            - name: root-writes
              volumeMounts:
                - {name: scratch-alerts-13fa0062, mountPath: /srv/alerts}
          volumes: [{name: scratch-alerts-13fa0062, emptyDir: {}}]
      ignore: [probe-guessed]
