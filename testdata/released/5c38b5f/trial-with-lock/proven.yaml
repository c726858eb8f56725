# What `caulk try` saw work. Layer it last, over the policy that it was tried
# with.
# A trial shows that a pod starts and serves. It can't show later code paths,
# such as a reload, a backup or a rare request, nor that the user may read and
# write the files on an existing volume.
#
# Nothing is proposed for these:
# - Deployment/named-user is left out: the policy leaves no question open
apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: proven
spec:
  rules:
    # Tried for Deployment/steps-down:
    # - as rendered: serves
    # - UID 990: serves
    - name: steps-down as tried
      target: {kind: Deployment, name: steps-down}
      triedWith:
        steps-down: "registry.example/stand-in/steps-down:1@sha256:962a4a2312599744bca3a8e39e15396f1f3f15a92a4377a16b93320650e4d57d"
      podSecurity: {level: restricted, runAsUser: 990}

    # Tried for Deployment/root-writes:
    # - as rendered: serves
    # - UID 65532: exited with status 1
    # - UID 65532, scratch /srv/alerts: serves
    - name: root-writes as tried
      target: {kind: Deployment, name: root-writes}
      triedWith:
        root-writes: "registry.example/stand-in/root-writes:1@sha256:47d77d8c46bf2e4af87f375e73972ffc243dbe945f751a1c507cd14b1c227b7f"
      podSecurity: {level: restricted, runAsUser: 65532}
      podTemplate:
        spec:
          containers:
            - name: root-writes
              volumeMounts:
                - {name: scratch-alerts-13fa0062, mountPath: /srv/alerts}
          volumes: [{name: scratch-alerts-13fa0062, emptyDir: {}}]
